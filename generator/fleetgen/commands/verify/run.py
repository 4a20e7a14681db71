"""Sends every object to the API server as a dry run, and collects what it says."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field

from fleetgen.commands.control_plane.api import Rejected, UnknownKind
from fleetgen.commands.control_plane.gates import Gates, differences, gates_for
from fleetgen.commands.control_plane.plane import ControlPlane, control_plane
from fleetgen.commands.verify.given import CRD, POLICY, Given
from fleetgen.commands.verify.refusals import ALREADY_EXISTS
from fleetgen.commands.verify.setting import prepare, rendered_namespaces
from fleetgen.commands.verify.trials import trials_of
from fleetgen.core.data import Json, digest
from fleetgen.pipeline import Registry
from fleetgen.render.kind import Created
from fleetgen.render.tree import Tree

_CONNECTIONS = 4
_PARAMETERS_TIMEOUT = 45  # seconds

# Names the RuntimeClasses that an integration's rendered controller creates in a cluster.
RuntimeClassSource = Callable[[Tree], Iterable[str]]


@dataclass
class Verdict:
    checked: int = 0
    # Each with the server's status.
    refused: list[tuple[Created, Json]] = field(default_factory=list)
    unknown_kinds: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def verify(
    trees: Sequence[Tree],
    given: Sequence[Given],
    programs: Mapping[str, str],
    registry: Registry,
    class_sources: Sequence[RuntimeClassSource],
) -> Verdict:
    verdict = Verdict()
    # Only an admission policy can judge a pod by its name, or by that of its account.
    has_policy = any(each.kind == POLICY for each in given)
    key_of: Callable[[Json], str] = json.dumps if has_policy else _without_name
    gates = {tree: gates_for(tree.cluster.spec, programs) for tree in trees}
    classes = {tree: [name for source in class_sources for name in source(tree)] for tree in trees}
    by_tree = {tree: trials_of(tree, registry) for tree in trees}
    for group in _able_to_share_a_server(by_tree, given, gates, classes):
        trials = [trial for own in group.values() for trial in own]
        with control_plane(programs, gates[next(iter(group))].on) as plane:
            made = {name for tree in group for name in classes[tree]}
            if assumed := prepare(plane, given, trials, made):
                verdict.notes.append(f"taken to exist, as --with gives none: {', '.join(assumed)}")
            for tree in group:
                verdict.notes += differences(tree.cluster, gates[tree], plane.minor_version)
            verdict.notes += [n for n in _given_notes(plane, given) if n not in verdict.notes]
            _wait_for_parameters(plane, given, trials)
            # An owner's other objects would only repeat what is wrong with its pod.
            _try(plane, [each for each in trials if each.body["kind"] == "Pod"], key_of, verdict)
            failed = {trial.owner for trial, _ in verdict.refused}
            others = (each for each in trials if each.body["kind"] != "Pod")
            _try(plane, [each for each in others if each.owner not in failed], key_of, verdict)
    return verdict


def _able_to_share_a_server(
    trials: Mapping[Tree, list[Created]],
    given: Sequence[Given],
    gates: Mapping[Tree, Gates],
    runtime_classes: Mapping[Tree, Sequence[str]],
) -> Iterable[dict[Tree, list[Created]]]:
    """Clusters are judged together, unless their gates, a given namespace or the classes would differ."""
    names = [each.name for each in given if each.kind == "Namespace"]
    lists_classes = any(each.kind == "RuntimeClass" for each in given)
    groups: dict[str, dict[Tree, list[Created]]] = {}
    for tree, own in trials.items():
        labels, classes = rendered_namespaces(own), runtime_classes[tree] if lists_classes else []
        setting = digest([gates[tree].on, classes, *map(labels.get, names)])
        groups.setdefault(setting, {})[tree] = own
    return groups.values()


def _given_notes(plane: ControlPlane, given: Sequence[Given]) -> Iterator[str]:
    for each in given:
        subject = f'{each.kind} "{each.name}" at {each.source.position}'
        if each.replaces:
            yield f"{subject} replaces that at {', '.join(map(str, each.replaces))}"
        has_none = each.kind != CRD and "namespace" not in each.body["metadata"]
        if has_none and "/namespaces/default/" in plane.api.collection_of(each.body):
            yield f"{subject} has no namespace, and was put in `default`"


def _wait_for_parameters(
    plane: ControlPlane, given: Sequence[Given], trials: Sequence[Created]
) -> None:
    """Admission may list the server's kinds before a CRD is among them, and then refuses all that a
    policy with such parameters matches until it lists them again, 30 s later."""
    defined = {
        each.source.child("spec", "names", "kind").text for each in given if each.kind == CRD
    }
    wanted = {each.source.child("spec", "paramKind", "kind").text for each in given}
    if not (kinds := (defined & wanted) - {None}):
        return
    bodies = {str(index): each.body for index, each in enumerate(trials)}
    deadline = time.monotonic() + _PARAMETERS_TIMEOUT
    while bodies and time.monotonic() < deadline:
        messages = {key: status["message"] for key, status in _dry_runs(plane, bodies).items()}
        lagging = [
            key
            for key, text in messages.items()
            if "paramKind" in text and any(f"Kind={kind}" in text for kind in kinds)
        ]
        bodies = {key: bodies[key] for key in lagging}
        time.sleep(1 if bodies else 0)


def _try(
    plane: ControlPlane, trials: Sequence[Created], key_of: Callable[[Json], str], verdict: Verdict
) -> None:
    unknown = set()
    for version, kind in {(each.body["apiVersion"], each.body["kind"]) for each in trials}:
        try:
            plane.api.collection_of({"apiVersion": version, "kind": kind})
        except UnknownKind:
            unknown.add(kind)
    trials = [each for each in trials if each.body["kind"] not in unknown]
    keys = [key_of(each.body) for each in trials]
    statuses = _dry_runs(plane, {key: each.body for key, each in zip(keys, trials, strict=True)})
    verdict.unknown_kinds |= unknown
    verdict.checked += len(trials)
    verdict.refused += [
        (t, statuses[k]) for k, t in zip(keys, trials, strict=True) if k in statuses
    ]


def _without_name(body: Json) -> str:
    """A key that pods share if they differ only in their name, as most listeners do."""
    if body["kind"] != "Pod":
        return json.dumps(body)
    metadata, name = body["metadata"], body["metadata"]["name"]
    labels = {k: "" if v == name else v for k, v in metadata.get("labels", {}).items()}
    owners = [
        each | {"name": each["name"].removeprefix(name)}
        for each in metadata.get("ownerReferences", ())
    ]
    account = {"serviceAccountName": body["spec"]["serviceAccountName"].replace(name, "*", 1)}
    nameless = metadata | {"name": "", "labels": labels, "ownerReferences": owners}
    return json.dumps([nameless, body["spec"] | account])


def _dry_runs(plane: ControlPlane, bodies: Mapping[str, Json]) -> dict[str, Json]:
    """The status of each that is refused."""
    waiting, refused = deque(bodies.items()), {}

    def work() -> None:
        with closing(plane.connect()) as api, suppress(IndexError):
            while True:
                key, body = waiting.popleft()
                try:
                    api.create(body, dryRun="All", fieldValidation="Strict")
                except UnknownKind:
                    continue  # `_try` lists these
                except Rejected as refusal:
                    if refusal.status["code"] != ALREADY_EXISTS:
                        refused[key] = refusal.status

    with ThreadPoolExecutor(_CONNECTIONS) as threads:
        try:
            for worker in [threads.submit(work) for _ in range(_CONNECTIONS)]:
                worker.result()
        finally:
            waiting.clear()  # so that an interrupt need not wait for the rest
    return refused
