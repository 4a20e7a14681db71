"""Fills a throwaway API server with all that must exist before it can judge a cluster's output."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from fleetgen.commands.control_plane.api import Rejected, UnknownKind
from fleetgen.commands.control_plane.plane import ControlPlane
from fleetgen.commands.verify.given import CRD, Given
from fleetgen.commands.verify.refusals import ALREADY_EXISTS, Cause, causes_of
from fleetgen.core.data import Json, dig
from fleetgen.core.errors import INVALID_VALUE
from fleetgen.core.findings import Refusal
from fleetgen.render.kind import Created

# What a pod may name, and what stands in for one that nobody gave.
_CLASSES: dict[str, Json] = {
    "priorityClassName": {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "value": 0,
    },
    "runtimeClassName": {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "handler": "assumed",
    },
}


def prepare(
    plane: ControlPlane, given: Sequence[Given], trials: Sequence[Created], made: Collection[str]
) -> list[str]:
    """Returns the classes that pods name, and that were only assumed to exist.

    `made` has the runtime classes that a rendered controller creates.
    """
    ours = [each.body for each in trials if each.body["kind"] == "PriorityClass"]
    named = {dig(each.body, "spec", "runtimeClassName") for each in trials}
    named -= {each.name for each in given if each.kind == "RuntimeClass"}
    ours += [_CLASSES["runtimeClassName"] | {"metadata": {"name": n}} for n in made if n in named]
    assumed = list(_assumed_classes(trials, [*ours, *(each.body for each in given)], given))
    for namespace in _namespaces(given, trials):
        _load(plane, namespace)
    for body in (*ours, *assumed):
        with suppress(Rejected):  # a class that cannot exist shows in the refusal of its pod
            plane.api.create(body)
    used = {each.body["kind"] for each in trials} | {each.kind for each in given}
    for each in given:
        # A cluster's CRDs can take a minute to load, and few of them are of use here.
        is_unused = each.kind == CRD and each.source.child("spec", "names", "kind").text not in (
            None,
            *used,
        )
        if each.kind != "Namespace" and not is_unused:
            _load(plane, each)
    if given or ours or assumed:
        plane.restart_api_server()
    return [f'{each["kind"]} "{each["metadata"]["name"]}"' for each in assumed]


def _assumed_classes(
    trials: Sequence[Created], known: Sequence[Json], given: Sequence[Given]
) -> Iterator[Json]:
    for field, stand_in in _CLASSES.items():
        if any(each.kind == stand_in["kind"] for each in given):
            continue  # then these are all that the cluster has
        named = {dig(each.body, "spec", field, default="") for each in trials}
        named -= {each["metadata"]["name"] for each in known if each["kind"] == stand_in["kind"]}
        for name in sorted(named - {"", "system-node-critical", "system-cluster-critical"}):
            yield stand_in | {"metadata": {"name": name}}


def _namespaces(given: Sequence[Given], trials: Sequence[Created]) -> Iterator[Given]:
    """Each that is in use, with the labels that it will have once ours are applied over its own."""
    found: dict[str, Given] = {}
    users: list[Given | Created] = [*trials, *given]
    for user in users:
        if name := user.body["metadata"].get("namespace"):
            body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
            found.setdefault(name, Given(body, user.source))
    found |= {each.name: each for each in given if each.kind == "Namespace"}
    for name, labels in rendered_namespaces(trials).items():
        if (own := found.get(name)) and isinstance(
            theirs := own.body["metadata"].get("labels", {}), dict
        ):
            metadata = own.body["metadata"] | {"labels": theirs | labels}
            found[name] = Given(own.body | {"metadata": metadata}, own.source)
    yield from found.values()


def rendered_namespaces(trials: Sequence[Created]) -> dict[str, Json]:
    """The labels of each, by name."""
    metadata = (each.body["metadata"] for each in trials if each.body["kind"] == "Namespace")
    return {each["name"]: each.get("labels") or {} for each in metadata}


def _load(plane: ControlPlane, given: Given) -> None:
    try:
        _create_or_replace(plane, given.body)
        if given.kind == CRD:
            _wait_until_served(plane, given)
        elif given.kind == "ResourceQuota":
            _enforce(plane, given.body)
    except UnknownKind as problem:
        fix = "correct it, or give its CRD with --with too"
        raise INVALID_VALUE.refuse(given.source.at("apiVersion"), str(problem), fix) from None
    except Rejected as refusal:
        raise _unloadable(given, causes_of(refusal.status)) from None


def _unloadable(given: Given, causes: Iterable[Cause]) -> Refusal:
    message = f'the API server cannot load {given.kind} "{given.name}"'
    fix = "correct it, or leave it out of --with"
    return Refusal(
        *(INVALID_VALUE.at(given.source.at(*c.path), message, fix, [c.text]) for c in causes)
    )


def _create_or_replace(plane: ControlPlane, body: Json) -> None:
    try:
        plane.api.create(body, fieldValidation="Strict")
    except Rejected as refusal:
        if refusal.status["code"] != ALREADY_EXISTS:
            raise
        # A class that exists is the server's own, or ours, which the sync would restore.
        if body["kind"] != "PriorityClass":
            plane.api.replace(body)


def _wait_until_served(plane: ControlPlane, crd: Given) -> None:
    spec, path = crd.body["spec"], f"{plane.api.collection_of(crd.body)}/{crd.name}"
    versions = [
        f"{spec['group']}/{each['name']}" for each in spec["versions"] if each.get("served")
    ]

    def is_served() -> bool:
        for condition in dig(
            json.loads(plane.api.request("GET", path)), "status", "conditions", default=()
        ):
            if (condition["type"], condition["status"]) == ("NamesAccepted", "False"):
                raise _unloadable(crd, [Cause(("spec", "names"), condition["message"])])
        kinds = ({"apiVersion": version, "kind": spec["names"]["kind"]} for version in versions)
        return all(map(plane.api.collection_of, kinds))

    plane.wait_for(f"the CRD {crd.name}", is_served)


def _enforce(plane: ControlPlane, quota: Json) -> None:
    """A quota counts only once it has a status. Nothing is in use, so that each pod is judged alone."""
    hard = dig(quota, "spec", "hard", default={})
    plane.api.replace(
        quota | {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}, "/status"
    )
