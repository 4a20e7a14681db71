"""Builds the PersistentVolumeClaims for ephemeral volumes, which quotas and LimitRanges check."""

from collections.abc import Iterator

from fleetgen.core.data import dig
from fleetgen.kube.owners import ANY_UID
from fleetgen.render.kind import Created


def claims_of(pod: Created) -> Iterator[Created]:
    """Yield the PersistentVolumeClaim that Kubernetes would create for each ephemeral volume."""
    if pod.body["kind"] != "Pod":
        return
    name, namespace = (pod.body["metadata"][key] for key in ("name", "namespace"))
    owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": ANY_UID, "controller": True}
    for index, volume in enumerate(pod.body["spec"].get("volumes", ())):
        if template := dig(volume, "ephemeral", "volumeClaimTemplate"):
            metadata = template.get("metadata", {}) | {
                "name": f"{name}-{volume['name']}",
                "namespace": namespace,
                "ownerReferences": [owner],
            }
            body = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata}
            yield Created(
                f'the claim for volume "{volume["name"]}" of {pod.subject}',
                body | {"spec": template["spec"]},
                pod.source.child("spec", "volumes", index, "ephemeral", "volumeClaimTemplate"),
                pod.owner,
            )
