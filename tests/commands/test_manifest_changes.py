"""What `diff` and `drift` say of the objects of a manifest."""

import json

import pytest
import yaml

from tests.support import CPU, adopting, consequences, gpus, sample

POOLS = {"cpu": CPU, "l4": gpus("l4", 8), "spare": CPU | {"taints": ["spare:NoSchedule"]}}
TOLERATE, GPU = {"tolerate": "spare"}, {"gpu": 1}


def with_spec(kind, field):
    return sample(kind, "\nspec:\n", f"\nspec:\n  {field}\n")


RECREATE = with_spec("raycluster", "upgradeStrategy: {type: Recreate}")


@pytest.mark.parametrize(
    ("text", "role", "keys", "kind", "words"),
    [
        (sample("deployment"), "main", GPU, "rollout", "replaces its pods"),
        (sample("daemonset"), "main", TOLERATE, "rollout", "replaces its pods"),
        (
            with_spec("statefulset", "updateStrategy: {type: OnDelete}"),
            "main",
            GPU,
            "ignored",
            "keeps",
        ),
        (sample("replicaset"), "main", GPU, "ignored", "keeps its pods"),
        (sample("cronjob"), "main", GPU, "rollout", "next run"),
        (sample("pod"), "main", GPU, "recreation", "refused"),
        (sample("job"), "main", TOLERATE, "recreation", "refused"),
        (with_spec("job", "suspend: true"), "main", TOLERATE, "rollout", "never started"),
        (with_spec("job", "suspend: true"), "main", GPU, "recreation", "refused"),
        (sample("raycluster"), "big", GPU, "ignored", "keeps its pods"),
        (RECREATE, "big", GPU, "rollout", "recreates"),
        (RECREATE, "big", TOLERATE, "ignored", "keeps its pods"),
        (sample("rayjob"), "big", GPU, "ignored", "keeps its existing Ray cluster"),
        (sample("rayservice"), "big", GPU, "rollout", "second cluster"),
        (sample("rayservice"), "big", TOLERATE, "ignored", "no new cluster"),
        (sample("pytorchjob"), "worker", GPU, "ignored", "keeps its existing pods"),
        (with_spec("jobset", "suspend: true"), "workers", TOLERATE, "rollout", "suspended"),
        (
            with_spec("jobset", "suspend: true"),
            "workers",
            {"borrowGpuNodes": True},
            "recreation",
            "refused",
        ),
        (sample("leaderworkerset"), "worker", GPU, "rollout", "group by group"),
        (sample("volcano"), "worker", TOLERATE, "recreation", "refused"),
    ],
)
def test_diff_says_what_becomes_of_an_edit(change, write_policy, text, role, keys, kind, words):
    write_policy(text, "m.yaml")
    found = consequences(change, adopting(POOLS), adopting(POOLS, roles={role: keys}))
    [(actual, said)] = (each for each in found if each[0] in ("rollout", "recreation", "ignored"))
    assert actual == kind
    assert words in said
    assert "reach" in dict(found)


@pytest.mark.parametrize(
    ("kind", "old", "new", "words"),
    [
        ("deployment", "app: a", "app: b", "cannot change its `selector`"),
        ("raycluster", "numOfHosts: 2", "numOfHosts: 4", 'goes from 2 to 4 pods of role "big"'),
        ("job", "completions: 2", "completions: 3", "cannot change its `completions`"),
        (
            "raycluster",
            "  headGroupSpec:",
            "  headGroupSpec:\n    rayStartParams: {a: b}",
            "keeps its pods",
        ),
        ("unknown", "app:1", "app:2", "does not know how"),
    ],
)
def test_diff_follows_an_edit_of_the_file(change, write_policy, kind, old, new, words):
    write_policy(sample(kind), "m.yaml")
    write_policy(sample(kind, old, new), "next.yaml")
    [(_, said)] = consequences(change, adopting(), adopting(manifest="next.yaml"))
    assert words in said


def test_a_renamed_job_of_a_jobset_is_refused_and_a_respelt_amount_is_no_edit(change, write_policy):
    def job(cpu):
        return sample("job", '1"}', f'1", resources: {{limits: {{cpu: {cpu}}}}}}}') + "---\n"

    write_policy(job(1) + sample("jobset"), "m.yaml")
    write_policy(job("1000m") + sample("jobset", "driver", "leader"), "next.yaml")
    found = consequences(change, adopting(), adopting(manifest="next.yaml"))
    assert [text.split()[0] for kind, text in found if kind == "recreation"] == ["JobSet"]


def test_drift_compares_each_role_and_leaves_the_autoscaler_its_count(
    fleetgen, write_policy, tmp_path
):
    write_policy(with_spec("raycluster", "enableInTreeAutoscaling: true"), "m.yaml")
    write_policy(adopting(roles={"big": GPU}))
    fleetgen("render")
    live = yaml.safe_load(
        (tmp_path / "rendered/prod/manifests/raycluster-raycluster.yaml").read_text()
    )
    live["metadata"]["namespace"], group = "team", live["spec"]["workerGroupSpecs"][0]
    group |= {"replicas": 7, "maxReplicas": 2**31 - 1}
    assert fleetgen("drift", "-", input=json.dumps(live)).exit_code == 0

    group["template"]["spec"]["nodeSelector"] = {"pool": "other"}
    result = fleetgen("drift", "-", input=json.dumps(live))
    assert (result.exit_code, "nodeSelector" in result.stdout) == (1, True)


def test_diff_hides_a_credential_that_changes_in_a_copied_object(change, write_policy):
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {password: %s}\n"
    write_policy(text % "Uu71kqLm92Pw", "m.yaml")
    write_policy(text % "Zz83bnRt45Qx", "next.yaml")
    output = change(adopting(), adopting(manifest="next.yaml"))
    assert "data.password" in output
    assert not any(secret in output for secret in ("Uu71kqLm92Pw", "Zz83bnRt45Qx"))
