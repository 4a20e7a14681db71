"""What is worked out once is reused only where it holds."""

from dataclasses import replace

import pytest

from fleetgen.core.findings import Refusal
from fleetgen.core.frozen import frozen
from fleetgen.core.source import Position
from fleetgen.core.yaml_in import read_documents
from fleetgen.integrations.arc.chart import deletes_sets_of
from fleetgen.inventory.pool import Label, Labels, Origin
from fleetgen.inventory.vocabulary import is_gpu_resource
from fleetgen.kube.quantity import parse_quantity
from fleetgen.kube.schema import coerce_leniently, coerce_to_model
from fleetgen.kube.taint import Taint
from fleetgen.placement.budget import gpu_ask
from fleetgen.policy.pools import NodeCount, Reserved
from fleetgen.rules.pod_validation import invalid_fields
from fleetgen.scheduling import filters
from fleetgen.scheduling.requirements import Claim, PodRequirements, container_requests, requiring
from fleetgen.scheduling.selectors import Requirement, term_json
from tests.support import CPU, build, gpus, policy


def node(text):
    return read_documents(text, "f")[0]


def test_a_node_is_shaped_anew_for_each_model():
    context = node("{privileged: yes}")
    assert coerce_to_model(context, "V1SecurityContext") == {"privileged": True}
    for _ in range(2):
        data, [finding] = coerce_leniently(context, "V1PodSecurityContext")
        assert (data, finding.rule.name) == ({}, "unknown-key")


def test_a_shared_part_is_judged_by_where_it_stands_and_reported_each_time():
    part = frozen([{"name": "A_B"}])
    assert not invalid_fields({"env": part}, lambda *_: Position("f"))
    for file in ("f", "g"):
        found = invalid_fields({"volumes": part}, lambda *_, file=file: Position(file))
        assert [each.position.file for each in found] == [file]


def test_a_section_is_parsed_once_for_each_model_unless_it_has_a_fault():
    count, odd = node("{max: 2}"), node("{max: 2, most: 3}")
    assert NodeCount.parse(count) is NodeCount.parse(count)
    assert NodeCount.parse(node("\n{max: 2}")).at().line == 2
    for model, section in ((Reserved, count), (NodeCount, odd), (NodeCount, odd)):
        with pytest.raises(Refusal, match="unknown-key"):
            model.parse(section)


def forget_verdicts():
    for cached in (
        filters.fit_shape,
        filters._barriers,
        filters._untolerated,
        filters._label_problem,
    ):
        cached.cache_clear()


def test_a_verdict_is_the_same_whatever_was_judged_before():
    [base] = build(policy({"cpu": CPU})).trees["prod"].cluster.pools[0].shapes
    taints = (Taint("a", "x", "NoSchedule"), Taint("nvidia.com/gpu", "", "NoSchedule"))
    base = replace(base, taints=taints, labels=Labels({}))
    shapes = [
        base,
        replace(base, taints=taints[:1]),
        replace(base, assumed_taints=taints[:1]),
        replace(base, contested_keys=frozenset("a")),
        replace(base, allocatable={"cpu": 1}),
        replace(base, labels=Labels({}, unstated="k")),
        replace(base, labels=Labels({}, possible="k")),
        *(
            replace(base, labels=Labels({"k": Label(values, Origin.POLICY)}))
            for values in (("v",), ("w",), ("w", "v"))
        ),
    ]
    specs = [
        {},
        {"nodeSelector": {"k": "v"}},
        {"affinity": requiring([Requirement("k", "In", ("v",))])},
        {"tolerations": [{"key": "a"}]},
        {"tolerations": [{"key": "a", "operator": "Exists"}]},
        {"tolerations": [{"key": "a", "value": "x", "effect": "NoExecute"}]},
        *({"overhead": {name: "1"}} for name in ("cpu", "nvidia.com/gpu")),
    ]
    cases = [
        (PodRequirements.of(spec, claim, passes), shape)
        for spec in specs
        for claim in (None, Claim(1), Claim(2))
        for passes in (False, True)
        for shape in shapes
    ]
    in_a_row = [filters.fit_shape(*case) for case in cases]
    for case, verdict in zip(cases, in_a_row, strict=True):
        forget_verdicts()
        assert filters.fit_shape(*case) == verdict


def test_shared_placement_cannot_be_changed():
    main = frozen({"resources": {"limits": {"cpu": "1"}}})
    for shared in (term_json([Requirement("k", "Exists")]), container_requests(main)):
        with pytest.raises(TypeError):
            shared.clear()


def test_alike_workloads_keep_their_own_gpus_and_tolerations():
    pools = {
        name: CPU | {"taints": [f"team={name}:{effect}"]} | gpus("l4", 4)
        for name, effect in (("a", "NoSchedule"), ("b", "NoExecute"))
    }
    workloads = {
        name: {"image": "x", "gpu": count, "tolerate": [f"team={name}"]}
        for name, count in (("a", 1), ("b", 2))
    }
    placed = build(policy(pools, workloads=workloads)).trees["prod"].cluster.pod_sets
    assert [gpu_ask(each).amount for each in placed] == [1, 2]
    last = [each.pods.spec["tolerations"][-1] for each in placed]
    assert [(t["value"], t["effect"]) for t in last] == [("a", "NoSchedule"), ("b", "NoExecute")]


def test_answers_on_names_depend_on_every_argument():
    assert [is_gpu_resource("a.io/x", each) for each in ((), ("a.io/",))] == [False, True]
    assert [deletes_sets_of("0.14.2", each) for each in ("0.14.0", "0.13.0")] == [False, True]


@pytest.mark.parametrize("suffix", ["", "m", "k", "Ki", "Gi", "Ei", "e3"])
def test_a_whole_quantity_equals_the_same_with_a_point(suffix):
    assert parse_quantity(f"12{suffix}") == parse_quantity(f"12.0{suffix}")
