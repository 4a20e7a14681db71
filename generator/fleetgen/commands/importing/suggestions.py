"""Suggests placement keys to replace a pod's hand-written GPU limits, selectors and tolerations."""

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
    """Suggest policy keys that could replace hand-written scheduling fields in a pod spec.

    Yield pairs of the suggested keys and a description of the fields that they replace, such as
    "its nvidia.com/gpu limit and GPU toleration". `main` is the pod's main container.
    """
    labels = {PRODUCT, *(provider.type_label for provider in registry.providers.values())}
    asked = {name: amount // ONE for name, amount in gpus_of(main).items()}
    for resource, count in asked.items():
        own = PodRequirements.of(spec)
        best_first = sorted(own.preferred, key=lambda preference: -preference[0])
        keys = present(
            {
                "count": count if count > 1 else None,
                "shared": gets_replicas or resource.endswith(".shared") or None,
                "mig": resource.removesuffix(".shared").partition("/mig-")[2] or None,
                "types": _types_in_all(
                    _types_in_any(terms, catalogue, labels)
                    for terms in ([own.node_selector], *own.required)
                ),
                "prefer": unique(
                    t for _, term in best_first for t in _types_in_any([term], catalogue, labels)
                ),
            }
        )
        replaced = f"its {resource} limit and GPU toleration"
        if keys.keys() & {"types", "prefer"}:
            replaced += ", and the selectors that name those types"
        yield {"gpu": count if keys.keys() <= {"count"} else keys}, replaced
    has_gpu = any(map(is_gpu_resource, pod_requests(spec)))
    if not has_gpu and any(
        toleration.get("key") == GPU for toleration in spec.get("tolerations", ())
    ):
        yield (
            {"borrowGpuNodes": True},
            "its GPU toleration, and would make it fill the CPU nodes first",
        )


def _types_in_any(terms: Sequence[Term], catalogue: Catalogue, type_labels: set[str]) -> list[str]:
    """Return the GPU types that any of the selector terms allows, or none if a term names no type."""
    by_term = [
        _types_in_all(_types_named_by(requirement, catalogue, type_labels) for requirement in term)
        for term in terms
    ]
    return unique(name for names in by_term for name in names) if all(by_term) else []


def _types_in_all(lists: Iterable[list[str]]) -> list[str]:
    """Return the GPU types that are in every list, ignoring empty lists."""
    naming = list(filter(None, lists))
    return [name for name in naming[0] if all(name in names for names in naming)] if naming else []


def _types_named_by(
    requirement: Requirement, catalogue: Catalogue, type_labels: set[str]
) -> list[str]:
    """Return the GPU types that an `In` requirement on a GPU type label selects.

    Return none for any other requirement, or if one of its values is unknown.
    """
    key, operator, values = requirement
    physical_gpus = [gpu for gpu in catalogue.types.values() if not gpu.covers]
    found = [
        [gpu.name for gpu in physical_gpus if value in gpu.spellings.get(key, ())]
        for value in values
    ]
    is_clear = operator == "In" and key in type_labels and all(found)
    return [name for names in found for name in names] if is_clear else []
