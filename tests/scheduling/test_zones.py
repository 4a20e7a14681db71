"""Fit, capacity and ranks on pools that have several zones."""

import pytest

from tests.support import CPU, PREFERRED, REQUIRED, adopting, build, errors, job, policy, rules

ZONE = "topology.kubernetes.io/zone"
POOLS = {"wide": CPU | {"nodes": 5, "zones": ["a", "b", "c"]}, "narrow": CPU | {"zones": "c"}}


def term(operator, *zones):
    return {"matchExpressions": [{"key": ZONE, "operator": operator, "values": list(zones)}]}


def compiled(required=(), preferred=()):
    affinity = {PREFERRED: [{"weight": weight, "preference": each} for weight, each in preferred]}
    if required:
        affinity[REQUIRED] = {"nodeSelectorTerms": list(required)}
    pod = {"spec": {"affinity": {"nodeAffinity": affinity}}}
    return build(policy(POOLS, workloads=job(pod=pod, resources={"requests": {"cpu": 8}})))


def placed(*arguments):
    return compiled(*arguments).trees["prod"].cluster.workloads[0].main


@pytest.mark.parametrize(
    ("required", "room"),
    [
        ([], {"wide": 10, "narrow": 4}),
        ([term("In", "b")], {"wide": 4}),
        ([term("In", "c")], {"wide": 2, "narrow": 4}),
        ([term("NotIn", "a")], {"wide": 6, "narrow": 4}),
        ([term("In", "a"), term("In", "b", "d")], {"wide": 8}),
    ],
)
def test_only_the_selected_zones_count_and_they_fit_for_sure(required, room):
    pods = placed(required)
    assert {pool.name: pods.capacity_of(pool) for pool in pods.pools} == room
    assert pods.capacity == sum(room.values())
    assert not any(fit.unknowns for fit in pods.fits.values())


def test_a_zone_that_no_pool_has_fits_nowhere():
    assert errors(compiled([term("In", "d")])) == ["no-fit"]


@pytest.mark.parametrize(
    ("required", "preferred", "ranks"),
    [
        ([], [(10, term("In", "b"))], [1, 2]),
        ([term("NotIn", "b")], [(10, term("In", "b"))], [1, 1]),
        ([], [(10, term("In", "a")), (10, term("In", "b")), (15, term("In", "c"))], [1, 1]),
    ],
)
def test_a_pool_ranks_by_its_best_usable_zone(required, preferred, ranks):
    assert list(placed(required, preferred).ranks.values()) == ranks


def test_a_daemon_set_has_a_pod_on_each_node_of_its_zone():
    manifest = f"""\
apiVersion: apps/v1
kind: DaemonSet
metadata: {{name: agent}}
spec:
  selector: {{matchLabels: {{app: agent}}}}
  template:
    metadata: {{labels: {{app: agent}}}}
    spec:
      nodeSelector: {{{ZONE}: c}}
      containers: [{{name: agent, image: "example.com/agent:1"}}]
"""
    result = build(adopting(POOLS), manifest)
    pods = result.trees["prod"].cluster.workloads[0].main.pods
    assert (pods.min, pods.max) == (3, 3)
    assert "beyond-capacity" not in rules(result)
