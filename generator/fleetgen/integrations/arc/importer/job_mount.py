"""Follows the hooks' variable through a runner's volume to a ConfigMap, and takes that wiring out."""

from posixpath import normpath
from typing import NamedTuple

from fleetgen.core.data import Json, dig, present
from fleetgen.integrations.arc.importer.runner import Runner
from fleetgen.integrations.arc.pods import JOB_TEMPLATE_VARIABLE


class JobMount(NamedTuple):
    path: str  # of the template, in the runner container
    mount: Json
    volume: Json
    key: str  # of the template, in the ConfigMap

    @property
    def config_map(self) -> str | None:
        name: str | None = self.volume["configMap"].get("name")
        return name

    def other_files(self, keys: frozenset[str]) -> list[str]:
        """What else the runner gets through this mount, if the ConfigMap has these keys."""
        items = self.volume["configMap"].get("items", ())
        shown = {str(item.get("key")) for item in items} or keys
        return [] if self.mount.get("subPath") else sorted(shown - {self.key})


def variable(runner: Runner, name: str) -> str | None:
    values = [each.get("value") for each in runner.main.get("env", ()) if each.get("name") == name]
    return values[-1] if values else None


def job_mount(runner: Runner) -> JobMount | None:
    if not (stated := variable(runner, JOB_TEMPLATE_VARIABLE)):
        return None
    path = normpath(stated)
    mounts = {
        normpath(each.get("mountPath", "")): each for each in runner.main.get("volumeMounts", ())
    }
    folder = max(
        (each for each in mounts if f"{path}/".startswith(f"{each}/")), key=len, default=""
    )
    mount = mounts.get(folder, {})
    volumes = dig(runner.pod, "spec", "volumes", default=())
    volume = next((each for each in volumes if each.get("name") == mount.get("name")), None)
    if not mount or not volume or "configMap" not in volume:
        return None
    file = f"{mount.get('subPath', '')}{path.removeprefix(folder)}".strip("/")
    keys = {item.get("path"): item.get("key") for item in volume["configMap"].get("items", ())}
    key = keys.get(file) if keys else file
    return JobMount(path, mount, volume, key) if key else None


def unwired(runner: Runner, variables: list[str], mounted: JobMount | None) -> Json:
    """The runner's pod without these variables, this mount, and a volume that is then unused."""
    spec, main = runner.pod["spec"], runner.main
    lists = {
        "env": [each for each in main["env"] if each.get("name") not in variables],
        "volumeMounts": [x for x in main["volumeMounts"] if not mounted or x is not mounted.mount],
    }
    rest = {key: value for key, value in main.items() if key not in lists} | present(lists)
    containers = [rest if each is main else each for each in spec["containers"]]
    used = {
        mount.get("name")
        for container in (*containers, *spec.get("initContainers", ()))
        for mount in container.get("volumeMounts", ())
    }
    unused = mounted.volume if mounted and mounted.volume.get("name") not in used else None
    volumes = [each for each in spec["volumes"] if each is not unused]
    return runner.pod | {"spec": present(spec | {"containers": containers, "volumes": volumes})}
