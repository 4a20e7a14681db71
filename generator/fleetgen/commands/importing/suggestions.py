"""The placement keys that could replace what a pod's author wrote by hand."""

from collections.abc import Iterable, Iterator, Sequence

from fleetgen.core.data import Json, present, unique
from fleetgen.core.yaml_out import dump_inline
from fleetgen.inventory.catalogue import Catalogue
from fleetgen.inventory.vocabulary import GPU, PRODUCT, is_gpu_resource
from fleetgen.kube.quantity import ONE
from fleetgen.pipeline import Registry
from fleetgen.placement.per_gpu import gpus_of
from fleetgen.scheduling.requirements import PodRequirements, pod_requests
from fleetgen.scheduling.selectors import Requirement, Term


def suggestion_text(subject: str, keys: Json, replaced: str) -> str:
    return f"{subject}: `{dump_inline(keys)[1:-1]}` could replace {replaced}"


def suggestions(
    spec: Json, main: Json, catalogue: Catalogue, registry: Registry, gets_replicas: bool = False
) -> Iterator[tuple[Json, str]]:
    labels = {PRODUCT, *(provider.type_label for provider in registry.providers.values())}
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
                    _in_any(each, catalogue, labels)
                    for each in ([own.node_selector], *own.required)
                ),
                "prefer": unique(
                    t for _, term in best_first for t in _in_any([term], catalogue, labels)
                ),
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


def _in_any(terms: Sequence[Term], catalogue: Catalogue, type_labels: set[str]) -> list[str]:
    """The GPU types that alternative terms allow. Empty unless every term names types."""
    each = [
        _in_all(_named_by(requirement, catalogue, type_labels) for requirement in term)
        for term in terms
    ]
    return unique(name for names in each for name in names) if all(each) else []


def _in_all(lists: Iterable[list[str]]) -> list[str]:
    naming = list(filter(None, lists))
    return [name for name in naming[0] if all(name in each for each in naming)] if naming else []


def _named_by(requirement: Requirement, catalogue: Catalogue, type_labels: set[str]) -> list[str]:
    """Empty unless it lists values of a type label, and all of them are known."""
    key, operator, values = requirement
    physical_gpus = [gpu for gpu in catalogue.types.values() if not gpu.covers]
    found = [
        [gpu.name for gpu in physical_gpus if value in gpu.spellings.get(key, ())]
        for value in values
    ]
    is_clear = operator == "In" and key in type_labels and all(found)
    return [name for names in found for name in names] if is_clear else []
