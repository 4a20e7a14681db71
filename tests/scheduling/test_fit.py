"""The scheduler's filters and arithmetic, a row for each fact. tests/e2e compares them with the real one."""

from dataclasses import replace

import pytest

from fleetgen.inventory.pool import Device, GpuType, Pool
from fleetgen.kube.quantity import amount
from fleetgen.scheduling.capacity import pods_per_node
from fleetgen.scheduling.filters import Fit, fit_pool, fit_shape, preference
from fleetgen.scheduling.requirements import Claim, PodRequirements
from tests.support import CPU, PREFERRED, REQUIRED, build, policy


def shape(**keys):
    return (
        build(policy({"a": CPU | keys}, {"provider": "generic"}))
        .trees["prod"]
        .cluster.pools[0]
        .largest
    )


def reasons(spec, **keys):
    return [
        failure.reason for failure in fit_shape(PodRequirements.of(spec), shape(**keys)).failures
    ]


def container(requests=(), limits=(), **more):
    return {"resources": {"requests": dict(requests), "limits": dict(limits)}} | more


def cpu(cores, **more):
    return container({"cpu": str(cores)}, **more)


def sidecar(cores):
    return cpu(cores, restartPolicy="Always")


def term(*expressions):
    keys = ("key", "operator", "values")
    return {"matchExpressions": [dict(zip(keys, each, strict=False)) for each in expressions]}


def requiring(*terms):
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": list(terms)}}}}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"containers": [container({"cpu": "1"}, {"cpu": "4"})]}, {"cpu": "1"}),
        (
            {"containers": [container({"cpu": "1"}, {"memory": "1Gi"})]},
            {"cpu": "1", "memory": "1Gi"},
        ),
        ({"containers": [container({"cpu": "0"}, {"cpu": "4"})]}, {}),
        ({"containers": [cpu(1), cpu("250m")]}, {"cpu": "1250m"}),
        ({"containers": [container({"memory": "1500m"})]}, {"memory": "2"}),
        ({"containers": [cpu(2)], "initContainers": [cpu(3), cpu(1)]}, {"cpu": "3"}),
        ({"containers": [cpu(4)], "initContainers": [cpu(3)]}, {"cpu": "4"}),
        ({"containers": [{}], "initContainers": [cpu("1m")]}, {"cpu": "1m"}),
        ({"containers": [cpu(2)], "initContainers": [sidecar(3)]}, {"cpu": "5"}),
        ({"containers": [cpu(1)], "initContainers": [sidecar(3), cpu(4)]}, {"cpu": "7"}),
        ({"containers": [cpu(2)], "initContainers": [cpu(4), sidecar(3)]}, {"cpu": "5"}),
        ({"containers": [cpu(1)], "resources": {"requests": {"cpu": "6"}}}, {"cpu": "6"}),
        ({"containers": [cpu(1)], "resources": {"limits": {"cpu": "6"}}}, {"cpu": "1"}),
        ({"containers": [{}], "resources": {"limits": {"cpu": "6"}}}, {"cpu": "6"}),
        (
            {"containers": [cpu(1)], "overhead": {"cpu": "1", "memory": "1"}},
            {"cpu": "2", "memory": "1"},
        ),
    ],
)
def test_requests(spec, expected):
    assert PodRequirements.of(spec).requests == {
        name: amount(text) for name, text in expected.items()
    }


@pytest.mark.parametrize(
    ("taint", "toleration", "passes"),
    [
        ("a=x:NoSchedule", None, False),
        ("a=x:NoExecute", None, False),
        ("a=x:PreferNoSchedule", None, True),
        ("a=x:NoSchedule", {"key": "a", "value": "x"}, True),
        ("a=x:NoSchedule", {"key": "a", "value": "y"}, False),
        ("a=x:NoSchedule", {"key": "a"}, False),
        ("a:NoSchedule", {"key": "a"}, True),
        ("a=x:NoSchedule", {"key": "a", "operator": "Exists"}, True),
        ("a=x:NoSchedule", {"key": "b", "operator": "Exists"}, False),
        ("a=x:NoSchedule", {"operator": "Exists"}, True),
        ("a=x:NoSchedule", {"operator": "Exists", "effect": "NoSchedule"}, True),
        ("a=x:NoSchedule", {"operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_taints(taint, toleration, passes):
    spec = {"tolerations": [{"key": "other"}, toleration] if toleration else []}
    assert reasons(spec, taints=[taint]) == ([] if passes else [f"taint {taint} is not tolerated"])


@pytest.mark.parametrize(
    ("spec", "passes"),
    [
        ({"nodeSelector": {"a": "5"}}, True),
        ({"nodeSelector": {"a": "5", "b": "y"}}, False),
        ({"nodeSelector": {"absent": ""}}, False),
        (requiring(term(("a", "In", ["4", "5"]))), True),
        (requiring(term(("absent", "In", ["5"]))), False),
        (requiring(term(("a", "NotIn", ["5"]))), False),
        (requiring(term(("absent", "NotIn", ["5"]))), True),
        (requiring(term(("a", "Exists"))), True),
        (requiring(term(("absent", "Exists"))), False),
        (requiring(term(("a", "DoesNotExist"))), False),
        (requiring(term(("absent", "DoesNotExist"))), True),
        (requiring(term(("a", "Gt", ["4"]))), True),
        (requiring(term(("a", "Gt", ["5"]))), False),
        (requiring(term(("a", "Lt", ["10"]))), True),
        (requiring(term(("a", "Lt", ["5"]))), False),
        (requiring(term(("b", "Lt", ["5"]))), False),
        (requiring(term(("absent", "Lt", ["5"]))), False),
        (requiring(term(("a", "Exists"), ("absent", "Exists"))), False),
        (requiring(term(("absent", "Exists")), term(("a", "Exists"))), True),
        (requiring(term()), False),
        (requiring(term(), term(("a", "Exists"))), True),
        (requiring({"matchFields": [{"key": "metadata.name"}]}), True),
        (requiring(term(("a", "Exists"))) | {"nodeSelector": {"b": "y"}}, False),
    ],
)
def test_selectors(spec, passes):
    assert (not reasons(spec, labels={"a": "5", "b": "x"})) == passes


@pytest.mark.parametrize(
    ("requests", "keys", "expected"),
    [
        ({"cpu": "16"}, {}, []),
        ({"cpu": "16001m"}, {}, ["a node has 16 cpu, 16.001 asked"]),
        ({"cpu": "16"}, {"reserved": {"cpu": 1}}, ["a node has 15 cpu, 16 asked"]),
        (
            {"memory": "64Gi"},
            {"reserved": {"memory": "1Gi"}},
            ["a node has 63Gi memory, 64Gi asked"],
        ),
        ({"a.io/nic": "1"}, {}, ["its nodes advertise no a.io/nic"]),
        ({"a.io/nic": "2"}, {"resources": {"a.io/nic": 2}}, []),
        ({"ephemeral-storage": "2Ti"}, {}, []),
        (
            {"ephemeral-storage": "2Gi"},
            {"resources": {"ephemeral-storage": "1Gi"}},
            ["a node has 1Gi ephemeral-storage, 2Gi asked"],
        ),
    ],
)
def test_resources(requests, keys, expected):
    assert reasons({"containers": [container(requests)]}, **keys) == expected


PORT = {"ports": [{"containerPort": 80}]}
HOST_PORT = {"ports": [{"containerPort": 80, "hostPort": 80}]}


@pytest.mark.parametrize(
    ("spec", "keys", "expected"),
    [
        ({}, {}, (110, "pods")),
        ({}, {"resources": {"pods": 12}}, (12, "pods")),
        ({"containers": [cpu(5)]}, {}, (3, "cpu")),
        ({"containers": [cpu(4)]}, {"reserved": {"cpu": "1m"}}, (3, "cpu")),
        ({"containers": [container({"cpu": "1", "memory": "32Gi"})]}, {}, (2, "memory")),
        (
            {"containers": [container({"cpu": "8", "nvidia.com/gpu": "1"})]},
            {"gpus": {"type": "l4", "count": 2}},
            (2, "nvidia.com/gpu"),
        ),
        ({"containers": [PORT]}, {}, (110, "pods")),
        ({"containers": [HOST_PORT]}, {}, (1, "host ports")),
        ({"containers": [PORT], "hostNetwork": True}, {}, (1, "host ports")),
        ({"initContainers": [HOST_PORT]}, {}, (110, "pods")),
        ({"initContainers": [HOST_PORT | {"restartPolicy": "Always"}]}, {}, (1, "host ports")),
    ],
)
def test_pods_per_node_and_what_runs_out(spec, keys, expected):
    assert pods_per_node(PodRequirements.of(spec), shape(**keys)) == expected


def test_preferred_weights_add_up_and_an_empty_term_earns_none():
    terms = {
        1: term(("a", "Exists")),
        10: term(("b", "DoesNotExist")),
        20: term(("b", "Exists")),
        40: term(),
    }
    preferred = [{"weight": weight, "preference": each} for weight, each in terms.items()]
    spec = {"affinity": {"nodeAffinity": {PREFERRED: preferred}}}
    assert preference(PodRequirements.of(spec), shape(labels={"a": "x"})) == 11


ARCH = "kubernetes.io/arch"


@pytest.mark.parametrize(
    ("expressions", "failures", "needed"),
    [
        ([("Exists",)], 0, None),
        ([("DoesNotExist",)], 1, None),
        ([("In", ["arm64"])], 0, [(ARCH, "arm64")]),
        ([("NotIn", ["arm64"])], 0, []),
        ([("In", ["a", "b"]), ("NotIn", ["a"])], 0, [(ARCH, "b")]),
        ([("In", ["a"]), ("In", ["b"])], 1, None),
        ([("Gt", ["3"]), ("Lt", ["5"])], 0, [(ARCH, "4")]),
        ([("Gt", ["3"]), ("Lt", ["4"])], 1, None),
    ],
)
def test_a_label_that_every_node_has_and_the_pool_does_not_state(expressions, failures, needed):
    fit = fit_shape(
        PodRequirements.of(requiring(term(*((ARCH, *each) for each in expressions)))), shape()
    )
    assert (len(fit.failures), fit.needed_labels if fit.unknowns else None) == (failures, needed)


def test_a_sure_term_is_taken_before_one_that_may_hold():
    spec = requiring(term((ARCH, "In", ["a"])), term((ARCH, "NotIn", ["a"])), term(("a", "Exists")))
    assert fit_shape(PodRequirements.of(spec), shape(labels={"a": "x"})).unknowns == ()


def test_a_pod_fits_a_pool_if_it_fits_one_of_its_shapes():
    large = shape(labels={"size": "l", "tier": "a", "only": "large"})
    small = shape(cpu=4, labels={"size": "s", "tier": "a"})
    pool = Pool("a", 0, 1, (large, small))

    def fit(cores, **selector):
        return fit_pool(
            PodRequirements.of({"containers": [cpu(cores)], "nodeSelector": selector}), pool
        )

    assert (fit(1), fit(1, size="s")) == (Fit(large), Fit(small))
    assert len(fit(8, size="s").failures) == 1  # each shape has only half of what it needs
    assert [pool.labels.values_of(key) for key in ("size", "tier", "only")] == [
        ("l", "s"),
        ("a",),
        (),
    ]


@pytest.mark.parametrize(
    ("spec", "reason", "fix"),
    [
        (
            {"nodeSelector": {"a": "y"}},
            "nodeSelector needs a=y, and its nodes have x",
            "correct the selector",
        ),
        (
            {"nodeSelector": {"b": "y"}},
            "nodeSelector needs b=y, and its nodes are not known to have that label",
            "state b in `labels` on the pool if its nodes have it",
        ),
        (
            requiring(term((ARCH, "DoesNotExist"))),
            f"node affinity needs {ARCH} DoesNotExist, and its nodes have it",
            "correct the selector",
        ),
        (
            requiring(term(("a", "In", ["y", "z"]))) | {"nodeSelector": {"a": "x"}},
            "nodeSelector needs a=x and node affinity needs a In [y, z], which no node can meet",
            "correct the selectors",
        ),
    ],
)
def test_a_selector_that_fails_is_explained(spec, reason, fix):
    [failure] = fit_shape(PodRequirements.of(spec), shape(labels={"a": "x"})).failures
    assert (failure.reason, failure.fix) == (reason, fix)


@pytest.mark.parametrize(
    ("requests", "fix"),
    [
        ({"nvidia.com/gpu": "1"}, "add `tolerate: [nvidia.com/gpu]`"),
        ({"cpu": "1"}, "add `borrowGpuNodes: true` (or `tolerate: [nvidia.com/gpu]`)"),
    ],
)
def test_only_a_pod_without_gpus_is_advised_to_borrow(requests, fix):
    needs = PodRequirements.of({"containers": [container(requests)]})
    assert fit_shape(needs, shape(taints=["nvidia.com/gpu:NoSchedule"])).failures[0].fix == fix


L4, T4 = GpuType("l4", 24), GpuType("t4", 16)


@pytest.mark.parametrize(
    ("claim", "device", "accepts"),
    [
        (Claim(1), Device(L4, 24), True),
        (Claim(1, memory=24), Device(L4, 24), True),
        (Claim(1, memory=25), Device(L4, 24), False),
        (Claim(1, (L4,)), Device(L4, 24), True),
        (Claim(1, (L4,)), Device(T4, 16), False),
        (Claim(1, (L4,), memory=25), Device(L4, 24), False),
        (Claim(1), Device(L4, 6, "1g.6gb"), False),
        (Claim(1, mig="1g.6gb"), Device(L4, 24), False),
    ],
)
def test_the_devices_that_a_claim_accepts(claim, device, accepts):
    assert claim.accepts(device) == accepts


def test_two_pods_on_one_node_need_all_that_either_needs():
    bare = PodRequirements.of({"containers": [cpu(1)]})
    containers = [container({"memory": "1Gi"}) | HOST_PORT]
    spec = requiring(term(("a", "Exists"))) | {"containers": containers, "nodeSelector": {"b": "x"}}
    demanding = PodRequirements.of(spec, Claim(1))
    both = replace(demanding, requests={"cpu": amount("1"), "memory": amount("1Gi")})
    assert bare.with_colocated(demanding) == demanding.with_colocated(bare) == both


@pytest.mark.parametrize(("operator", "value"), [("Gt", "4"), ("Lt", "2")])
def test_an_open_label_may_lie_on_either_side_of_a_bound(operator, value):
    needs = PodRequirements.of(requiring(term((ARCH, operator, ["3"]))))
    assert fit_shape(needs, shape()).needed_labels == [(ARCH, value)]
