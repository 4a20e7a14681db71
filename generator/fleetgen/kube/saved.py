"""Strips the fields that tie a saved Job or Pod to its first run, so that it can be created again.

Other kinds are applied over the live object, and keep fields such as `clusterIP` and `volumeName`.
"""

from collections.abc import Callable

from fleetgen.core.source import Node
from fleetgen.kube.objects import group_and_kind, is_live

_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")
_JOB_LABELS = (*_UID_LABELS, "job-name", "batch.kubernetes.io/job-name")
_CONTROLLER_FINALIZERS = ("batch.kubernetes.io/job-tracking", "foregroundDeletion", "orphan")
_TERMS_WITH_LABEL_KEYS = (
    "topologySpreadConstraints.*",
    *(
        f"affinity.{kind}.{terms}"
        for kind in ("podAffinity", "podAntiAffinity")
        for terms in (
            "requiredDuringSchedulingIgnoredDuringExecution.*",
            "preferredDuringSchedulingIgnoredDuringExecution.*.podAffinityTerm",
        )
    ),
)


def creatable(document: Node) -> Node:
    """Return a saved Job or Pod without the fields that would stop it from being created again.

    The API server would reject some of these fields, and others would get the new object deleted.
    Other kinds of object are returned unchanged.
    """
    kind = group_and_kind(document)
    if kind == ("batch", "Job"):
        job = _without_generated_selector(document)
        return _disowned(job) if is_live(job) else job
    if kind == ("", "Pod") and is_live(document):
        return _disowned(_before_admission(document))
    return document


def _without_generated_selector(job: Node) -> Node:
    """Drop the selector and labels that Kubernetes generated for a saved Job.

    They refer to the old Job, so they are dropped even if the user has removed `metadata.uid`.
    """
    selected = job.child("spec", "selector", "matchLabels").entries
    if job.child("spec", "manualSelector").plain() is True or selected.keys().isdisjoint(
        _UID_LABELS
    ):
        return job
    job = _dropped(job, "spec", "selector")
    job = _dropped(job, "spec.template.metadata.labels", *_JOB_LABELS)
    return _dropped(job, "metadata.labels", *_JOB_LABELS)


def _disowned(document: Node) -> Node:
    """Drop `ownerReferences`, because the garbage collector deletes objects whose owner is gone."""
    if document.child("metadata", "ownerReferences").items:
        document = _dropped(document, "metadata", "ownerReferences")
        if document.child("kind").text == "Pod":  # or its Job or ReplicaSet adopts it again
            document = _dropped(document, "metadata.labels", *_UID_LABELS, "pod-template-hash")
    return _filtered(
        document, "metadata", "finalizers", lambda name: name.text not in _CONTROLLER_FINALIZERS
    )


def _before_admission(pod: Node) -> Node:
    for path in _TERMS_WITH_LABEL_KEYS:
        pod = _edited(pod, f"spec.{path}", _without_merged_label_keys)
    return _dropped(pod, "spec", "ephemeralContainers")


def _without_merged_label_keys(term: Node) -> Node:
    """Remove the expressions that the API server copied from `matchLabelKeys` to the selector.

    The API server rejects a key that is in both.
    """
    keys = {key.text for key in term.child("matchLabelKeys").items}
    return _filtered(
        term, "labelSelector", "matchExpressions", lambda rule: rule.child("key").text not in keys
    )


def _filtered(node: Node, path: str, key: str, keeps: Callable[[Node], bool]) -> Node:
    """Filter the list under `key` by `keeps`, and drop the list if no item is left."""
    items = node.child(path, key).items
    if len(kept := list(filter(keeps, items))) == len(items):
        return node
    if not kept:
        return _dropped(node, path, key)
    return _edited(node, f"{path}.{key}", lambda old: Node(kept, old.position))


def _dropped(node: Node, path: str, *keys: str) -> Node:
    return _edited(node, path, lambda owner: owner.without(*keys))


def _edited(node: Node, path: str, edit: Callable[[Node], Node]) -> Node:
    """Apply `edit` at a dotted path if that exists. A `*` stands for each item of a list."""
    if not path:
        return edit(node)
    step, _, rest = path.partition(".")
    if step == "*" and node.items:
        return Node([_edited(item, rest, edit) for item in node.items], node.position)
    if step in node.entries:
        return node.with_entries({step: _edited(node.entries[step], rest, edit)})
    return node
