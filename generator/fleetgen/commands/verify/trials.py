"""Lists the objects that a cluster's API server would be asked to accept."""

from collections.abc import Iterator

from fleetgen.commands.verify.claims import claims_of
from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.core.yaml_in import load
from fleetgen.kube.owners import owned_by
from fleetgen.pipeline import Registry
from fleetgen.render.kind import Created
from fleetgen.render.parts import SCHEDULER
from fleetgen.render.tree import Tree


def trials_of(tree: Tree, registry: Registry) -> list[Created]:
    """List the objects to dry-run: the rendered ones, and the pods and claims made from them."""
    created = [
        trial for kind in dict.fromkeys(registry.kinds.values()) for trial in kind.created(tree)
    ]
    created += [claim for trial in created for claim in claims_of(trial)]
    return [_with_account(trial) for trial in (*created, *_rendered(tree))]


def _with_account(trial: Created) -> Created:
    """Set a pod's `serviceAccountName` to `default` if it has none, as a real API server does.

    A projected token needs the name, and the throwaway server runs no ServiceAccount admission.
    """
    if trial.body["kind"] != "Pod" or trial.body["spec"].get("serviceAccountName"):
        return trial
    return trial._replace(
        body=trial.body | {"spec": trial.body["spec"] | {"serviceAccountName": "default"}}
    )


def _rendered(tree: Tree) -> Iterator[Created]:
    """Yield the rendered objects, and a pod for each generated DaemonSet and scheduler Deployment."""
    adopted = {manifest.file.path for manifest in tree.manifests if manifest.is_adopted}
    for file in (*(manifest.file for manifest in tree.manifests), *tree.other_files):
        is_object = file.path.endswith(".yaml") and not file.path.endswith("/kustomization.yaml")
        for body in load(file.text, file.path) if is_object else ():
            name = body["metadata"].get("name") or body["metadata"]["generateName"]
            subject, owner = f'{body["kind"]} "{name}"', file.source.position
            if body["kind"] != "Pod":  # its workload kind already lists a Pod, with field positions
                yield Created(subject, body, file.source, owner)
            is_daemon_set = body["kind"] == "DaemonSet" and file.path not in adopted
            is_scheduler = body["kind"] == "Deployment" and file.path.startswith(f"{SCHEDULER}/")
            if is_daemon_set or is_scheduler:
                yield Created(f"the pod of {subject}", _pod_of(body), Node({}, owner), owner)


def _pod_of(owner: Json) -> Json:
    template: Json = owner["spec"]["template"]
    identity = {key: owner["metadata"][key] for key in ("name", "namespace")}
    return template | {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": template["metadata"] | identity | owned_by(owner["kind"], identity["name"]),
    }
