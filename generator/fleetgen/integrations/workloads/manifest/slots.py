"""Finds the pod templates of a manifest, and pairs each with its keys under `roles`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from fleetgen.core.data import KeyPath, dotted, parse_path, present
from fleetgen.core.errors import CONFLICTING_KEYS, DUPLICATE_KEY, UNKNOWN_NAME
from fleetgen.core.findings import Finding, Refusal, Report, refuse_any, suggest
from fleetgen.core.source import SHARED_NODES, Node
from fleetgen.integrations.workloads.layouts import layout_of
from fleetgen.kube.objects import group_and_kind, object_name, title_of
from fleetgen.kube.pod_templates import template_paths
from fleetgen.placement.layout import Layout, Role, always, count
from fleetgen.policy.document import Entry
from fleetgen.policy.entries import RoleSpec
from fleetgen.policy.merge import settle
from fleetgen.policy.versions import KUBERNETES
from fleetgen.render.kind import workload_spec


@dataclass(frozen=True)
class Slot:
    """One pod template of a manifest."""

    name: str
    spellings: frozenset[str]  # the role names that a policy may use for it, in lower case
    document: Node
    layout: Layout
    role: Role
    keys: RoleSpec | None = None  # None if the policy has no role for this template
    is_for_newer_cluster: bool = False  # newer than fleetgen's schema, so allow unknown fields


@lru_cache(maxsize=SHARED_NODES)
def slots_of(entry: Entry) -> tuple[Slot, ...]:
    """Return a Slot for each pod template in the workload's manifest.

    The result is cached, because building the pod sets, checking and rendering all need it.
    """
    roles, report = workload_spec(entry).roles, Report()
    located = {name: keys for name, keys in roles.items() if keys.template_path is not None}
    others = list(_located_slots(located, entry.objects))
    slots = [*_slots_of_known_kinds(entry.objects, has_others=bool(others)), *others]
    refuse_any(_duplicates(slots))
    indexes = _indexes_by_spelling(slots)
    for name in (name for name in roles if name not in located):
        with report.collecting():
            index = _index_of(name, roles[name], indexes[name.casefold()], slots, entry)
            slots[index] = replace(slots[index], keys=roles[name])
    refuse_any(report.findings)
    if entry.cluster_spec and KUBERNETES.ends_before(entry.cluster_spec.kubernetes):
        return tuple(replace(slot, is_for_newer_cluster=True) for slot in slots)
    return tuple(slots)


def by_document(slots: Iterable[Slot]) -> dict[Node, list[Slot]]:
    """Group pod templates by their Kubernetes object. Other objects map to an empty list."""
    grouped = defaultdict(list)
    for slot in slots:
        grouped[slot.document].append(slot)
    return grouped


def _duplicates(slots: Sequence[Slot]) -> Iterator[Finding]:
    """Report two pod templates with the same role name, or two roles that point to one template."""
    by_name: dict[str, Slot] = {}
    by_place: dict[tuple[Node, KeyPath], Slot] = {}
    for slot in slots:
        if (first := by_name.setdefault(slot.name.casefold(), slot)) is not slot:
            yield DUPLICATE_KEY.at(
                slot.role.template.position,
                f'this and the pod template at {first.role.template.position} are both "{slot.name}"',
                "rename one, or move it to a manifest of its own",
            )
        first = by_place.setdefault((slot.document, slot.role.path), slot)
        if first is not slot and slot.keys:
            message = f'this is the pod template of role "{first.name}"'
            yield DUPLICATE_KEY.at(slot.keys.at("at"), message, "merge the two roles")


def _slots_of_known_kinds(objects: Sequence[Node], has_others: bool) -> Iterator[Slot]:
    """Yield a Slot for each pod template in the objects whose kind fleetgen knows.

    `has_others` says whether the manifest also has pod templates that the policy locates with `at`.
    """
    report, found = Report(), []
    for document in objects:
        if layout := layout_of(document):
            with report.collecting():
                found.append((document, layout, list(layout.roles(document))))
    refuse_any(report.findings)
    is_alone = len(found) == 1 and not has_others
    names = Counter(object_name(document) for document, _, _ in found)
    for document, layout, roles in found:
        owner = object_name(document)
        if names[owner] > 1:
            owner = f"{layout.kind}/{owner}"
        for role in roles:
            own = [role.name, layout.other_names.get(role.name, role.name)]
            spellings = [f"{owner}/{name}" for name in own]  # the first becomes its name
            if len(roles) == 1:
                spellings.insert(0, owner)
            if is_alone:
                spellings[:0] = own
            yield Slot(
                spellings[0], frozenset(map(str.casefold, spellings)), document, layout, role
            )


def _indexes_by_spelling(slots: Sequence[Slot]) -> dict[str, list[int]]:
    indexes = defaultdict(list)
    for index, slot in enumerate(slots):
        for spelling in slot.spellings:
            indexes[spelling].append(index)
    return indexes


def _index_of(
    name: str, keys: RoleSpec, matches: Iterable[int], slots: Sequence[Slot], entry: Entry
) -> int:
    """Return the index in `slots` of the pod template that the policy's role `name` refers to.

    `matches` holds the indexes of the templates that have this name or alias. Refuse a name that
    matches no template, or whose template already belongs to another role.
    """
    # Prefer an exact name, as a Ray worker group may be called `headgroup`, the head's alias.
    named = sorted(matches, key=lambda index: slots[index].name.casefold() != name.casefold())
    if not named:
        hints = (slot.layout.absent_roles.get(name.rpartition("/")[2].lower()) for slot in slots)
        choices = suggest(name, (slot.name for slot in slots)) if slots else ""
        fix = next(filter(None, hints), choices or "give it `at`, the path of its pod template")
        message = f'{entry.objects[0].position.file} has no role "{name}"'
        raise UNKNOWN_NAME.refuse(keys.at(), message, fix)
    if other := slots[named[0]].keys:
        message = f'"{name}" is the role that is already defined at {other.at()}'
        raise DUPLICATE_KEY.refuse(keys.at(), message, "merge the two")
    return named[0]


class _Candidates:
    """The objects that have a pod template at one path."""

    def __init__(self, path: KeyPath, objects: Sequence[Node]) -> None:
        self.all = [o for o in objects if settle(o.child(*path, "spec", "containers")).items]
        self.of_unknown_kind = [document for document in self.all if not layout_of(document)]
        self.by_name: dict[str, list[Node]] = defaultdict(list)
        for document in self.of_unknown_kind:
            self.by_name[object_name(document).casefold()].append(document)


def _located_slots(roles: Mapping[str, RoleSpec], objects: Sequence[Node]) -> Iterator[Slot]:
    """Yield a Slot for the pod template at the path that each role gives in its `at` key."""
    by_path: dict[KeyPath, _Candidates] = {}
    for name, keys in roles.items():
        if (path := parse_path(keys.template_path or "")) not in by_path:
            by_path[path] = _Candidates(path, objects)
        candidates, owner = by_path[path], name.partition("/")[0].casefold()
        meant = candidates.by_name[owner] or candidates.of_unknown_kind
        if len(meant) != 1:
            raise _not_located(keys, objects, candidates.all, meant)
        yield _slot_at(path, meant[0], name, keys)


def _slot_at(path: KeyPath, document: Node, name: str, keys: RoleSpec) -> Slot:
    beside, pods = document.child(*path[:-1]), 1
    with suppress(Refusal):  # `replicas` may mean something else in an unknown kind
        pods = count(beside, "replicas", 1)
    role = _with_supplied_parts(Role(name, path, document.child(*path), always(pods, beside)))
    layout = Layout(*group_and_kind(document), roles=lambda _: [role], operator="its controller")
    return Slot(name, frozenset([name.casefold()]), document, layout, role, keys)


def _with_supplied_parts(role: Role) -> Role:
    """Assume that an unknown controller supplies the images and volumes that its template omits."""
    spec = role.template.child("spec")
    containers = [*spec.child("initContainers").items, *spec.child("containers").items]
    mounts = (mount for container in containers for mount in container.child("volumeMounts").items)
    volumes = [{"name": name, "emptyDir": {}} for name in _names(mounts)]
    return replace(
        role, supplied_images=_names(containers), supplied_spec=present({"volumes": volumes})
    )


def _names(items: Iterable[Node]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (item.child("name").text for item in items))))


def _not_located(
    keys: RoleSpec, objects: Sequence[Node], having: Sequence[Node], meant: Sequence[Node]
) -> Refusal:
    """Build the error for a role whose `at` path does not identify exactly one pod template.

    Only templates in objects whose kind fleetgen does not know count.
    """
    position, text = keys.at("at"), keys.template_path or ""
    if meant:
        fix = f"name the role after its object, as in `{object_name(meant[0])}/ROLE`"
        return CONFLICTING_KEYS.refuse(
            position, f"several objects have a pod template at {text}", fix
        )
    if having:
        message = f"fleetgen already knows where {title_of(having[0])} has its pods"
        return CONFLICTING_KEYS.refuse(position, message, "remove `at`")
    paths = (dotted(p) for obj in objects if not layout_of(obj) for p in template_paths(obj))
    known = list(paths)
    fix = suggest(text, known) if known else "point it at a map that has `spec.containers`"
    return UNKNOWN_NAME.refuse(position, f'the manifest has no pod template at "{text}"', fix)
