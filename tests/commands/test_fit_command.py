"""`fleetgen fit`, on manifests that no policy knows."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support import CASES, EXAMPLE, REQUIRED, policy, sample

GPU = "nvidia.com/gpu"
ZONE = "topology.kubernetes.io/zone"
IMAGE = 'image: "example.com/app:1"'
SERVICE = "---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\n"


def node(name, pool, zone="a", taints=(), labels=None, **allocatable):
    own = {"cloud.google.com/gke-nodepool": pool, ZONE: zone, "kubernetes.io/hostname": name}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": own | (labels or {})},
        "spec": {"taints": [{"key": key, "effect": "NoSchedule"} for key in taints]},
        "status": {"allocatable": {"cpu": "8", "memory": "32Gi", "pods": "110"} | allocatable},
    }


NODES = [
    node("c1", "cpu", **{"ephemeral-storage": "10Gi"}),
    node("c2", "cpu", zone="b", **{"ephemeral-storage": "10Gi"}),
    node("c3", "cpu", cpu="2", **{"ephemeral-storage": "10Gi"}),
    node(
        "g1",
        "l4",
        taints=[GPU, "team"],
        labels={"cloud.google.com/gke-accelerator": "nvidia-l4"},
        **{GPU: "2"},
    ),
]


def pod(spec="", **limits):
    resources = f"{IMAGE}, resources: {json.dumps({'limits': limits})}"
    return sample("pod", IMAGE, resources, "  containers", f"  {spec}\n  containers")


@pytest.fixture
def fit(fleetgen):
    def fit(text, *options, nodes=NODES):
        Path("nodes.json").write_text(json.dumps({"kind": "List", "items": nodes}))
        files = () if text is None else ("-",)
        result = fleetgen(
            "fit", *files, "--nodes", "nodes.json", "--format=json", *options, input=text
        )
        return result.exit_code, json.loads(result.stdout)

    return fit


def found(report):
    return [(each["rule"], each["line"]) for each in report["findings"]]


@pytest.mark.parametrize(
    ("text", "room"),
    [
        (pod(cpu=2), 9),
        (pod(cpu=4), 4),
        (pod(f"nodeSelector: {{{ZONE}: b}}", cpu=2), 4),
        (pod("nodeSelector: {kubernetes.io/hostname: c3}", cpu=1), 2),
        (pod("tolerations: [{key: team, operator: Exists}]", **{GPU: 1}), 2),
    ],
)
def test_room_follows_each_nodes_own_size_and_labels(fit, text, room):
    code, report = fit(text)
    assert (code, [each["capacity"] for each in report["podSets"]]) == (0, [room])


@pytest.mark.parametrize(
    ("text", "reason", "fix"),
    [
        (pod(**{GPU: 1}), "taint team:NoSchedule is not tolerated", "tolerate team"),
        (pod(cpu=9), "a node has 8 cpu, 9 asked", "ask for less cpu"),
        (pod(**{"ephemeral-storage": "11Gi"}), "10Gi ephemeral-storage", "ask for less"),
        (pod(f"nodeSelector: {{{ZONE}: c}}"), "its nodes have b", "correct the selector"),
        (
            pod("nodeSelector: {kubernetes.io/arch: arm64}"),
            "kubernetes.io/arch",
            "correct the selector",
        ),
    ],
)
def test_a_pod_that_fits_nowhere_fails_with_each_pools_reason(fit, text, reason, fix):
    code, report = fit(text)
    [finding] = report["findings"]
    assert (code, finding["rule"], report["podSets"][0]["fits"]) == (1, "no-fit", False)
    assert reason in "".join(finding["details"])
    assert fix in finding["fix"]


def test_a_pending_pod_is_read_as_the_server_gives_it(fit):
    live = yaml.safe_load(pod(cpu=9))
    live["metadata"] |= {
        "uid": "u",
        "creationTimestamp": "2026-01-01T00:00:00Z",
        "managedFields": [{}],
    }
    live["spec"] |= {"priority": 0, "aFieldOfTomorrow": True}
    code, report = fit(
        json.dumps({"kind": "List", "items": [live | {"status": {"phase": "Pending"}}]})
    )
    assert (code, found(report)) == (1, [("no-fit", 1)])


def test_only_a_pod_that_is_yet_to_be_admitted_gains_its_providers_toleration(fit):
    text = pod("tolerations: [{key: team, operator: Exists}]", **{GPU: 1})
    assert fit(text)[0] == 0
    assert fit(text.replace("name: pod", "name: pod, uid: u"))[0] == 1


def spread_pod(key):
    selector = {"matchExpressions": [{"key": "other", "operator": "DoesNotExist"}]}
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    rules = [rule | {"labelSelector": selector, "nodeTaintsPolicy": "Honor"}]
    return pod(f"topologySpreadConstraints: {json.dumps(rules)}", cpu=1)


@pytest.mark.parametrize(("key", "room"), [(ZONE, 9 + 8), ("kubernetes.io/hostname", 3 + 3 + 2)])
def test_spread_counts_by_each_nodes_own_labels(fit, key, room):
    code, report = fit(spread_pod(key))
    assert (code, report["podSets"][0]["capacity"]) == (0, room)


def test_spread_passes_over_nodes_that_lack_its_key(fit):
    code, report = fit(spread_pod("rack"), nodes=[*NODES, node("r", "cpu", labels={"rack": "1"})])
    assert (code, report["podSets"][0]["capacity"], found(report)) == (0, 8, [])
    code, report = fit(spread_pod("rack"))
    assert (code, [each["rule"] for each in report["findings"]]) == (1, ["no-fit"])


@pytest.mark.parametrize(("key", "room"), [(ZONE, 2), ("rack", 18)])
def test_anti_affinity_binds_only_on_nodes_that_have_its_key(fit, key, room):
    affinity = {"podAntiAffinity": {REQUIRED: [{"topologyKey": key, "labelSelector": {}}]}}
    spec = f"affinity: {json.dumps(affinity)}, containers: [{{resources: {{limits: {{cpu: 1}}}}, "
    report = fit(sample("jobset", "containers: [{", spec))[1]
    assert {each["capacity"] for each in report["podSets"]} == {room}
    assert "unstated-topology" not in dict(found(report))


@pytest.mark.parametrize(("name", "room"), [("c1", 2), ("c3", 0), ("gone", 0)])
def test_affinity_to_a_node_by_name(fit, name, room):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
    assert fit(pod(f"affinity: {json.dumps(affinity)}", cpu=4))[1]["podSets"][0]["capacity"] == room


def test_a_placeholder_excuses_only_what_depends_on_it(fit):
    assert found(fit(pod(cpu=99).replace("name: pod", "name: $NAME"))[1]) == [("no-fit", 6)]
    assert found(fit(pod("nodeSelector: {a: $POOL}"))[1]) == [
        ("unread-pods", 1),
        ("unread-pods", 5),
    ]


@pytest.mark.parametrize(
    ("case", "rule"),
    [("placeholder-hides-no-fit", "no-fit"), ("fit-excuses-shell-variable", "invalid-value")],
)
def test_an_error_that_no_placeholder_causes_stays(fit, case, rule):
    code, report = fit((CASES / "field" / "fit" / f"{case}.yaml").read_text())
    assert code == 1
    assert rule in dict(found(report))


@pytest.mark.parametrize(
    "text",
    [
        pod(cpu="${CPU}"),
        pod("priorityClassName: team-$TEAM"),
        pod(f"nodeSelector: {{{ZONE}: $ZONE}}"),
        pod("tolerations: [{key: $KEY, operator: Exists}]", **{GPU: 1}),
    ],
    ids=["quantity", "name", "selector", "toleration"],
)
def test_an_error_that_a_placeholder_may_cause_is_a_warning(fit, text):
    code, report = fit(text)
    assert code == 0
    assert "unread-pods" in dict(found(report))


def test_an_object_without_a_name_is_not_skipped(fit):
    assert found(fit(pod().replace("metadata", "metdata") + SERVICE)[1]) == [
        ("invalid-manifest", 1)
    ]


def test_every_kind_is_read_from_a_folder_and_an_unknown_one_is_named(fit):
    code, report = fit(None, CASES / "kinds")
    assert (code, len({each["file"] for each in report["podSets"]})) == (0, 14)
    assert [each["message"] for each in report["findings"]] == [
        'Trainer "unknown" seems to have pods, which fleetgen cannot read'
    ]
    assert fit(None, CASES / "kinds", "--strict")[0] == 1


def test_a_kind_without_a_template_is_named_too(fit):
    text = "apiVersion: argoproj.io/v1alpha1\nkind: Workflow\nmetadata: {generateName: a-}\n"
    assert found(fit(text + SERVICE)[1]) == [("unread-pods", 1)]


def test_a_folder_may_hold_patches_templates_and_other_yaml(fit):
    files = {
        "kustomization.yaml": "patches: [{path: patch.yaml}]",
        "patch.yaml": sample("deployment", f", {IMAGE}", ""),
        "values.yaml": "replicas: 1",
        "templates/a.yaml": "a: b\n{{- if .Values.a }}\n",
        "b.yml": pod("serviceAccountName: ${ACCOUNT}"),
        ".hidden/c.yaml": "[",
    }
    for name, text in files.items():
        Path("app", name).parent.mkdir(parents=True, exist_ok=True)
        Path("app", name).write_text(text)
    code, report = fit(None, "app")
    assert (code, len(report["podSets"])) == (0, 1)
    assert found(report) == [("unread-pods", 5), ("unread-pods", 2)]
    assert found(fit(None, "app/templates/a.yaml")[1]) == [("invalid-yaml", 2)]


def test_rules_apply_at_the_files_own_lines_and_a_bad_object_stops_no_other(fit):
    limits = f"{IMAGE}, resources: {{limits: {{{GPU}: 2}}}}"
    tolerant = "tolerations: [{operator: Exists}], containers"
    text = sample("deployment", IMAGE, limits, "containers", tolerant, "replicas: 3", "replicas: 1")
    code, report = fit(text + "---\n" + sample("job", "parallelism", "paralelism"))
    assert (code, found(report)) == (
        1,
        [("rollout-deadlock", 4), ("small-shm", 7), ("unknown-key", 13)],
    )


def test_what_is_not_judged_is_said(fit):
    _, report = fit(pod("resourceClaims: [{name: a, resourceClaimName: a}]"))
    assert report["podSets"][0]["notJudged"] == ["its resource claims"]


def test_nodes_that_no_policy_could_describe_are_still_judged(fit):
    nodes = [
        node("n", "p", labels={"nvidia.com/gpu.replicas": "x"}, **{GPU: "1", f"{GPU}.odd": "3"})
    ]
    assert fit(pod(**{f"{GPU}.odd": 1}), nodes=nodes)[1]["podSets"][0]["capacity"] == 3


def test_no_credential_is_printed(fit):
    secret = "ghp_" + "a1B2" * 9
    _, report = fit(pod(f"nodeSelector: {{token: {secret}}}"))
    assert "literal-credential" in dict(found(report))
    assert secret not in json.dumps(report)


def test_a_policy_gives_the_pools(fleetgen, write_policy):
    write_policy(policy())
    result = fleetgen("fit", "-", input=pod(**{GPU: 1}) + SERVICE)
    assert result.exit_code == 0
    assert "l4    yes   1     2" in result.stdout
    assert result.stdout.endswith(
        "1 pod set in 2 objects: 1 can land on an empty node, 0 cannot.\n"
    )


@pytest.mark.parametrize(
    ("arguments", "text", "words"),
    [
        (["-"], pod(), "give --nodes"),
        (["-", "-f", EXAMPLE], pod(), "with --cluster"),
        (["-", "-f", EXAMPLE, "--cluster", "ci"], "", "no Kubernetes object in standard input"),
        (["none.yaml"], "", "cannot read none.yaml"),
        (["-", "--nodes", "-"], "", "not both"),
        (["-", "--nodes", EXAMPLE], pod(), "has no Node"),
    ],
)
def test_wrong_usage(fleetgen, arguments, text, words):
    result = fleetgen("fit", *arguments, input=text)
    assert (result.exit_code, words in result.stderr) == (2, True)
