"""Finds the ConfigMap from which a runner mounts its job pod template, and removes that mount."""

from posixpath import normpath
from typing import NamedTuple

from fleetgen.core.data import Json, dig, present
from fleetgen.integrations.arc.importer.runner import Runner
from fleetgen.integrations.arc.pods import JOB_TEMPLATE_VARIABLE


class JobMount(NamedTuple):
    """How the job pod template gets from a ConfigMap into the runner container."""

    path: str  # of the template, in the runner container
    mount: Json
    volume: Json
    key: str  # of the template, in the ConfigMap

    @property
    def config_map(self) -> str | None:
        name: str | None = self.volume["configMap"].get("name")
        return name

    def other_files(self, keys: frozenset[str]) -> list[str]:
        """Return the ConfigMap keys, other than the template, that this mount exposes to the
        runner.

        `keys` holds all of the ConfigMap's keys.
        """
        items = self.volume["configMap"].get("items", ())
        shown = {str(item.get("key")) for item in items} or keys
        return [] if self.mount.get("subPath") else sorted(shown - {self.key})


def variable(runner: Runner, name: str) -> str | None:
    """Return the literal value of an environment variable of the runner container, or None."""
    values = [
        env_var.get("value")
        for env_var in runner.main.get("env", ())
        if env_var.get("name") == name
    ]
    return values[-1] if values else None


def job_mount(runner: Runner) -> JobMount | None:
    """Follow ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE through the runner's mounts to a ConfigMap key.

    Return None if the variable is not set, or its path is not in a ConfigMap volume.
    """
    if not (stated := variable(runner, JOB_TEMPLATE_VARIABLE)):
        return None
    path = normpath(stated)
    mounts = {
        normpath(mount.get("mountPath", "")): mount for mount in runner.main.get("volumeMounts", ())
    }
    folder = max(
        (mount_path for mount_path in mounts if f"{path}/".startswith(f"{mount_path}/")),
        key=len,
        default="",
    )
    mount = mounts.get(folder, {})
    volumes = dig(runner.pod, "spec", "volumes", default=())
    volume = next((volume for volume in volumes if volume.get("name") == mount.get("name")), None)
    if not mount or not volume or "configMap" not in volume:
        return None
    file = f"{mount.get('subPath', '')}{path.removeprefix(folder)}".strip("/")
    keys = {item.get("path"): item.get("key") for item in volume["configMap"].get("items", ())}
    key = keys.get(file) if keys else file
    return JobMount(path, mount, volume, key) if key else None


def unwired(runner: Runner, variables: list[str], mounted: JobMount | None) -> Json:
    """Return the runner's pod without the environment `variables` and the job template's mount.

    The mounted volume is removed too, unless another mount uses it.
    """
    spec, main = runner.pod["spec"], runner.main
    lists = {
        "env": [env_var for env_var in main["env"] if env_var.get("name") not in variables],
        "volumeMounts": [
            mount for mount in main["volumeMounts"] if not mounted or mount is not mounted.mount
        ],
    }
    rest = {key: value for key, value in main.items() if key not in lists} | present(lists)
    containers = [rest if container is main else container for container in spec["containers"]]
    used = {
        mount.get("name")
        for container in (*containers, *spec.get("initContainers", ()))
        for mount in container.get("volumeMounts", ())
    }
    unused = mounted.volume if mounted and mounted.volume.get("name") not in used else None
    volumes = [volume for volume in spec["volumes"] if volume is not unused]
    return runner.pod | {"spec": present(spec | {"containers": containers, "volumes": volumes})}
