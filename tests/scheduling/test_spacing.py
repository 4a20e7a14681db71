"""Capacity under required pod anti-affinity and topology spread."""

import pytest

from fleetgen.commands.explain import explain
from tests.support import CPU, REQUIRED, build, job, policy, rules

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
OWN = {"matchLabels": {"app": "w"}}
# Four pods fill a node. Zone a has two nodes, and b has one.
POOLS = {"cpu": CPU | {"nodes": 3, "zones": ["a", "b"]}}
TAINTED = POOLS | {"other": CPU | {"zones": "c", "taints": ["team:NoSchedule"]}}
SMALL = POOLS | {"other": CPU | {"zones": "c", "cpu": 1}}
SIZED = {"resources": {"requests": {"cpu": 4}}}


def apart(key=HOST, **fields):
    term = {"topologyKey": key, "labelSelector": OWN} | fields
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


def spread(*keys, **fields):
    rule = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": OWN} | fields
    return {"topologySpreadConstraints": [rule | {"topologyKey": key} for key in keys]}


def compiled(spec, pools=POOLS, cluster=None, **keys):
    pod = {"metadata": {"labels": {"app": "w"}}, "spec": spec}
    return build(policy(pools, cluster, workloads=job(pod=pod, **SIZED, **keys)))


def workload(result):
    assert result.ok, result.findings
    return result.trees["prod"].cluster.workloads[0]


def having(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("fields", "is_counted"),
    [
        ({}, True),
        ({"labelSelector": {}}, True),
        ({"labelSelector": None}, False),
        ({"labelSelector": having("app", "NotIn", "w")}, False),
        ({"labelSelector": having("tier", "DoesNotExist")}, True),
        ({"labelSelector": having("job-name", "In", "job")}, True),
        ({"labelSelector": having("job-name", "DoesNotExist")}, False),
        ({"labelSelector": having("controller-uid", "Exists")}, True),
        ({"namespaces": ["elsewhere"]}, False),
        ({"namespaces": ["elsewhere"], "namespaceSelector": {}}, True),
        ({"namespaceSelector": having("team", "DoesNotExist")}, False),
        ({"matchLabelKeys": ["controller-uid", "tier"]}, True),
        ({"matchLabelKeys": ["batch.kubernetes.io/job-completion-index"]}, False),
        ({"mismatchLabelKeys": ["job-name"]}, False),
        ({"mismatchLabelKeys": ["tier"]}, True),
    ],
)
def test_a_term_counts_if_it_is_known_to_select_the_pods_themselves(fields, is_counted):
    assert workload(compiled(apart(**fields))).main.capacity == (3 if is_counted else 12)


def test_runners_and_listeners_carry_the_name_of_their_scale_set():
    selector = having("actions.github.com/scale-set-name", "In", "one")
    keys = SIZED | {"pod": {"spec": apart(labelSelector=selector)}}
    runners = dict.fromkeys(("one", "two"), keys | {"listener": keys})
    cluster = build(policy(POOLS, runners=runners)).trees["prod"].cluster
    assert [each.capacity for each in cluster.pod_sets] == [3, 3, 12, 12]


@pytest.mark.parametrize(
    ("spec", "pools", "room", "fix"),
    [
        (apart(), POOLS, 3, "add nodes, or make the anti-affinity a preferred one"),
        (apart(ZONE), POOLS, 2, "add another zone"),
        (spread(ZONE), POOLS, 9, "raise `maxSkew`"),
        (spread(ZONE, maxSkew=4), POOLS, 12, "or add nodes"),
        (spread(ZONE, labelSelector={}), POOLS, 12, "or add nodes"),
        (spread(ZONE, whenUnsatisfiable="ScheduleAnyway"), POOLS, 12, "or add nodes"),
        (spread(ZONE, minDomains=3), POOLS, 2, "lower `minDomains` to 2"),
        (spread(HOST), TAINTED, 3, "set `nodeTaintsPolicy: Honor`"),
        (spread(HOST, nodeTaintsPolicy="Honor"), TAINTED, 12, "or add nodes"),
        (spread(ZONE, maxSkew=2), SMALL, 4, "with a node selector"),
        (spread(HOST, ZONE), POOLS, 5, "raise `maxSkew`"),
        ({"nodeSelector": {ZONE: "a"}} | spread(ZONE), POOLS, 8, "select more zones"),
        (
            {"nodeSelector": {ZONE: "a"}} | spread(ZONE, nodeAffinityPolicy="Ignore"),
            POOLS,
            1,
            "remove `nodeAffinityPolicy: Ignore`",
        ),
    ],
)
def test_the_fix_names_what_limits_the_pods(spec, pools, room, fix):
    result = compiled(spec, pools, replicas=99)
    [finding] = (each for each in result.findings if each.rule.name == "beyond-capacity")
    assert workload(result).main.capacity == room
    assert fix in finding.fix


def test_explain_shows_the_limit():
    shown = explain(workload(compiled(apart())))
    assert shown["capacityLimit"] == "its pod anti-affinity allows 1 for each node"
    assert shown["pools"][0]["podsPerNode"] == 1


@pytest.mark.parametrize(
    ("provider", "effect"), [("generic", "cannot run on nodes"), ("gke", "capacity is not known")]
)
def test_unstated_zones_draw_one_warning_and_limit_nothing(provider, effect):
    result = compiled(spread(ZONE), {"a": CPU, "b": CPU}, {"provider": provider}, replicas=6)
    [finding] = result.findings
    assert (finding.rule.name, workload(result).main.capacity) == ("unstated-topology", 16)
    assert effect in finding.message
    assert "`zones`" in finding.fix


def test_a_label_with_several_candidates_limits_nothing():
    spec = spread("karpenter.sh/capacity-type", minDomains=2)
    pools = {"cpu": CPU | {"spot": "first"}}
    assert rules(compiled(spec, pools, {"provider": "karpenter-aws"}, replicas=8)) == []


@pytest.mark.parametrize(("keys", "is_stuck"), [([], True), (["pod-template-hash"], False)])
def test_old_pods_block_an_update_unless_the_rule_is_per_revision(keys, is_stuck):
    result = compiled(apart(matchLabelKeys=keys), kind="Deployment", replicas=3)
    assert rules(result) == ["rollout-deadlock"] * is_stuck


@pytest.mark.parametrize(
    "spec",
    [
        spread(HOST, ZONE, maxSkew=0),
        spread(HOST, maxSkew=None),
        spread(None),
        apart(labelSelector={"matchExpressions": [{"key": "app"}]}),
    ],
)
def test_a_broken_rule_is_an_error(spec):
    assert not compiled(spec).ok
