"""Profiles, overrides, includes and the one merge rule."""

import pytest

from fleetgen import compile_policy
from tests.support import HEAD, build, errors, parsed, policy, render


def merged(profile, entry, cluster=None):
    text = policy(
        cluster=cluster, profiles={"base": profile}, runners={"ci": {"extends": ["base"]} | entry}
    )
    return render(text)["values/runners/ci.yaml"]


def main_of(values):
    return values["template"]["spec"]["containers"][0]


def spec(**fields):
    return {"pod": {"spec": fields}}


def test_maps_merge_null_removes_and_lists_replace():
    values = merged(
        {"args": ["a", "b"], "resources": {"requests": {"cpu": 1, "memory": "1Gi"}}, "max": 3},
        {
            "args": ["c"],
            "resources": {"requests": {"memory": None}, "limits": {"cpu": 2}},
            "max": None,
        },
    )
    assert main_of(values)["args"] == ["c"]
    assert main_of(values)["resources"] == {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}}
    assert "maxRunners" not in values


def test_env_entries_are_replaced_whole_in_order_of_first_appearance():
    secret = {"valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}
    values = merged(
        {"env": {"A": 1, "B": secret, "C": 3}}, {"env": {"D": 4, "C": None, "B": 2, "A": 0}}
    )
    assert main_of(values)["env"] == [
        {"name": "A", "value": "0"},
        {"name": "B", "value": "2"},
        {"name": "D", "value": "4"},
    ]


def test_a_later_layer_wins_whichever_way_it_spells_the_main_container():
    long_form = spec(containers=[{"name": "runner", "image": "long"}])
    assert main_of(merged({"image": "short"}, long_form))["image"] == "long"
    assert main_of(merged(long_form, {"image": "short"}))["image"] == "short"


def test_pod_lists_merge_by_their_own_keys():
    def layer(volume, mount, toleration, **container):
        mounts = [{"name": volume["name"], "mountPath": mount}]
        sidecar = {"name": "side", "volumeMounts": mounts} | container
        return spec(volumes=[volume], containers=[sidecar], tolerations=[{"key": toleration}])

    pod = merged(
        layer({"name": "data", "emptyDir": {}}, "/a", "one", image="side:1"),
        layer({"name": "data", "hostPath": {"path": "/d"}}, "/b", "two", tty=True),
    )["template"]["spec"]
    assert pod["volumes"] == [{"name": "data", "hostPath": {"path": "/d"}}]
    assert pod["tolerations"] == [{"key": "one"}, {"key": "two"}]
    assert pod["containers"][1] == {
        "name": "side",
        "image": "side:1",
        "tty": True,
        "volumeMounts": [{"name": "data", "mountPath": "/a"}, {"name": "data", "mountPath": "/b"}],
    }


def test_delete_markers_reach_profiles_and_generated_defaults():
    values = merged(
        spec(containers=[{"name": "side", "image": "x"}]) | {"mode": "dind"},
        spec(containers=[{"name": "side", "$patch": "delete"}]) | {"env": {"DOCKER_HOST": None}},
    )
    assert [c["name"] for c in values["template"]["spec"]["containers"]] == ["runner"]
    assert [e["name"] for e in main_of(values)["env"]] == ["RUNNER_WAIT_FOR_DOCKER_IN_SECONDS"]


def test_removing_pod_keeps_the_profiles_image():
    values = merged({"image": "mine"} | spec(hostNetwork=True), {"pod": None})
    assert main_of(values)["image"] == "mine"
    assert "hostNetwork" not in values["template"]["spec"]


def test_a_list_that_names_every_generated_item_sets_their_order():
    def order(*names):
        volumes = [{"name": name, "emptyDir": {}} for name in names]
        values = merged({"mode": "dind"}, spec(volumes=volumes))
        return [volume["name"] for volume in values["template"]["spec"]["volumes"]]

    assert order("mine", "dind-sock") == ["work", "dind-sock", "dind-externals", "mine"]
    everything = ["mine", "dind-externals", "work", "dind-sock"]
    assert order(*everything) == everything


def test_shorthands_expand_before_merging():
    values = merged({"gpu": {"types": ["l4"]}}, {"gpu": 2})
    assert main_of(values)["resources"]["limits"] == {"nvidia.com/gpu": "2"}
    assert "affinity" in values["template"]["spec"]


def test_layers_apply_in_order_and_a_shared_ancestor_only_once():
    files = parsed(
        build(
            HEAD
            + """
clusters:
  a: {defaults: {env: {FROM: defaults, KEPT: defaults}}, arc: {secret: of-a}}
  b: {defaults: root}
profiles:
  root: {env: {FROM: root}, clusters: [a, b]}
  left: {extends: root, env: {FROM: left}}
  right: {extends: root, kind: Job}
runners:
  ci:
    extends: [left, right]
    overrides: {b: {group: other, env: {FROM: override}}}
"""
        )
    )
    a, b = (files[f"{cluster}/values/runners/ci.yaml"] for cluster in "ab")
    assert [(e["name"], e["value"]) for e in main_of(a)["env"]] == [
        ("FROM", "left"),
        ("KEPT", "defaults"),
    ]
    assert main_of(b)["env"] == [{"name": "FROM", "value": "override"}]
    assert (a["githubConfigSecret"], b["githubConfigSecret"]) == ("of-a", "github-app")


def test_a_defect_in_a_profile_is_reported_once_at_its_own_file_and_line(write_policy):
    included = write_policy(
        "profiles:\n  base:\n    resources:\n      requests: {memory: 64GB}\n", "more/profiles.yaml"
    )
    runners = {name: {"extends": ["base"]} for name in ("one", "two")}
    [finding] = compile_policy(
        write_policy(policy(include=["more/*.yaml"], runners=runners))
    ).findings
    assert (finding.rule.name, *finding.position) == ("invalid-quantity", str(included), 4, 18)


@pytest.mark.parametrize(
    ("included", "rule"),
    [
        ("runners: {ci: {}}", "duplicate-key"),
        ("workloads: {ci: {image: x}}", "duplicate-key"),
        ("include: [fleet.yaml]", "invalid-include"),
        ("include: [nothing.yaml]", "invalid-include"),
        ("output: elsewhere", "conflicting-keys"),
        ("- a list", "invalid-value"),
    ],
)
def test_bad_includes(included, rule, write_policy):
    write_policy(included, "more.yaml")
    path = write_policy(policy(include=["more.yaml"], runners={"ci": {}}))
    assert errors(compile_policy(path)) == [rule]


def test_all_errors_come_in_one_run():
    runners = {"a": {"mx": 1}, "b": {"gpu": {"memory": "1Ti"}}, "c": {"values": {"affinity": {}}}}
    result = build(policy(runners=runners, workloads={"d": {}}))
    assert errors(result) == ["unknown-key", "no-fit", "unknown-key", "invalid-pod"]
    assert result.files == {}


def test_editing_one_runner_touches_no_other_file_but_the_readme():
    def files(cpu):
        runners = {"a": {"resources": {"requests": {"cpu": cpu}}}, "b": {"gpu": 1}}
        return build(policy(runners=runners)).files

    before, after = files(1), files(2)
    changed = {path for path in before if before[path] != after[path]}
    assert changed == {"prod/values/runners/a.yaml", "prod/README.md"}


def test_what_two_entries_share_cannot_be_changed_through_one():
    profiles = {"base": {"pod": {"spec": {"volumes": [{"name": "v", "emptyDir": {}}]}}}}
    result = build(policy(profiles=profiles, runners={name: {"extends": "base"} for name in "ab"}))
    first, second = (
        each.main.pods.spec["volumes"] for each in result.trees["prod"].cluster.workloads
    )
    assert first[0] is second[0]
    for change in (
        lambda: first.append({}),
        lambda: first[0].update(name="w"),
        first[0]["emptyDir"].clear,
    ):
        with pytest.raises(TypeError, match="shared"):
            change()
