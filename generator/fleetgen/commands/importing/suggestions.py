"""The placement keys that could replace what a pod's author wrote by hand."""

from collections.abc import Iterable, Iterator, Sequence

from fleetgen.commands.importing.log import Log
from fleetgen.core.data import Json, dig, present, unique
from fleetgen.core.findings import Refusal
from fleetgen.core.source import Node
from fleetgen.core.yaml_out import dump_inline
from fleetgen.integrations.arc.importer.runner import Runner
from fleetgen.integrations.clouds import PROVIDERS
from fleetgen.inventory.catalogue import Catalogue
from fleetgen.inventory.vocabulary import GPU, PRODUCT, is_gpu_resource
from fleetgen.kube.quantity import ONE
from fleetgen.kube.schema import shaped
from fleetgen.placement.per_gpu import gpus_of
from fleetgen.placement.placed import PlacedPodSet
from fleetgen.render.tree import Tree
from fleetgen.scheduling.requirements import PodRequirements, pod_requests
from fleetgen.scheduling.selectors import Requirement, Term

_TYPE_LABELS = {PRODUCT, *(provider.type_label for provider in PROVIDERS.values())}


def suggest_for_runner(runner: Runner, log: Log) -> None:
    try:
        spec = shaped(Node.of(dig(runner.pod, "spec"), runner.position), "V1PodSpec")
    except Refusal:
        return  # it is reported as a pod that does not render
    for keys, replaced in _suggestions(spec, runner.main, Catalogue({}, PROVIDERS.values())):
        log.suggest(runner.position, _text(f'runner "{runner.name}"', keys, replaced))


def suggest_for_manifests(tree: Tree, log: Log) -> None:
    for workload in (each for each in tree.cluster.workloads if each.entry.objects):
        for placed in (each for each in workload.scheduled if not each.pods.on_every_node):
            pods, catalogue = placed.pods, tree.cluster.catalogue
            for keys, replaced in _suggestions(
                pods.spec, pods.main, catalogue, _gets_replicas(placed)
            ):
                keys = {"roles": {pods.name: keys}} if workload.has_roles else keys
                log.suggest(pods.at(), _text(str(workload.entry), keys, replaced))


def _gets_replicas(placed: PlacedPodSet) -> bool:
    """Shared nodes may advertise their replicas under the name of a whole GPU."""
    offers = [
        o for p in placed.pools for o in p.largest.offers if o.resource in placed.needs.requests
    ]
    return bool(offers) and all(each.replicas for each in offers)


def _text(subject: str, keys: Json, replaced: str) -> str:
    return f"{subject}: `{dump_inline(keys)[1:-1]}` could replace {replaced}"


def _suggestions(
    spec: Json, main: Json, catalogue: Catalogue, gets_replicas: bool = False
) -> Iterator[tuple[Json, str]]:
    asked = {name: amount // ONE for name, amount in gpus_of(main).items()}
    for resource, count in asked.items():
        own = PodRequirements.of(spec)
        best_first = sorted(own.preferred, key=lambda each: -each[0])
        keys = present(
            {
                "count": count if count > 1 else None,
                "shared": gets_replicas or resource.endswith(".shared") or None,
                "mig": resource.removesuffix(".shared").partition("/mig-")[2] or None,
                "types": _in_all(
                    _in_any(each, catalogue) for each in ([own.node_selector], *own.required)
                ),
                "prefer": unique(t for _, term in best_first for t in _in_any([term], catalogue)),
            }
        )
        replaced = f"its {resource} limit and GPU toleration"
        if keys.keys() & {"types", "prefer"}:
            replaced += ", and the selectors that name those types"
        yield {"gpu": count if keys.keys() <= {"count"} else keys}, replaced
    has_gpu = any(map(is_gpu_resource, pod_requests(spec)))
    if not has_gpu and any(each.get("key") == GPU for each in spec.get("tolerations", ())):
        yield (
            {"borrowGpuNodes": True},
            "its GPU toleration, and would make it fill the CPU nodes first",
        )


def _in_any(terms: Sequence[Term], catalogue: Catalogue) -> list[str]:
    """The GPU types that alternative terms allow. Empty unless every term names types."""
    each = [_in_all(_named_by(requirement, catalogue) for requirement in term) for term in terms]
    return unique(name for names in each for name in names) if all(each) else []


def _in_all(lists: Iterable[list[str]]) -> list[str]:
    naming = list(filter(None, lists))
    return [name for name in naming[0] if all(name in each for each in naming)] if naming else []


def _named_by(requirement: Requirement, catalogue: Catalogue) -> list[str]:
    """Empty unless it lists values of a type label, and all of them are known."""
    key, operator, values = requirement
    cards = [gpu for gpu in catalogue.types.values() if not gpu.covers]
    found = [[gpu.name for gpu in cards if value in gpu.spellings.get(key, ())] for value in values]
    is_clear = operator == "In" and key in _TYPE_LABELS and all(found)
    return [name for names in found for name in names] if is_clear else []
