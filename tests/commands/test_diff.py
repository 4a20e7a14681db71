"""`fleetgen diff`, in real git repositories."""

from pathlib import Path

import pytest

from fleetgen.core.changes import Change, compare, show_change
from tests.support import CPU, as_file, consequences, git, gpus, job, policy

ARGO = {"tool": "argocd", "repo": "https://example.com/fleet.git"}
GENERIC = {"provider": "generic", "gitops": ARGO}
POOLS = {"cpu": CPU, "l4": gpus("l4"), "t4": gpus("t4")}
SIZE = {"resources": {"requests": {"cpu": 8, "memory": "16Gi"}}}
RUNNERS = {
    "build": SIZE | {"max": 8, "borrowGpuNodes": True},
    "test": SIZE | {"max": 2, "gpu": {"types": ["t4"]}},
}
SLICED = POOLS | {"t4": gpus("t4", sharing={"strategy": "time-slicing", "replicas": 4})}
SLICED_RUNNERS = RUNNERS | {"test": RUNNERS["test"] | {"gpu": {"types": ["t4"], "shared": True}}}


def fleet(pools=POOLS, runners=RUNNERS, cluster=GENERIC, **more):
    return policy(pools, cluster, runners=runners, **more)


@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.parametrize(
    "after",
    [
        pytest.param(fleet(SLICED, SLICED_RUNNERS), id="time-slicing"),
        pytest.param(fleet(POOLS | {"a100": gpus("a100-80gb", 8)}), id="add-pool"),
        pytest.param(fleet(runners={"build": RUNNERS["build"]}), id="remove-runner"),
        pytest.param(fleet(), id="no-change"),
    ],
)
def test_snapshot(after, form, change, snapshot):
    assert change(fleet(), after, "--format", form) == as_file(
        snapshot, "txt" if form == "text" else "md"
    )


def test_a_config_label_comes_off_before_its_config_goes(change):
    step = 'before the sync, remove nvidia.com/device-plugin.config from the nodes of pool "t4"'
    assert ("node-labels", step) in consequences(change, fleet(SLICED, SLICED_RUNNERS), fleet())


@pytest.mark.parametrize(
    "after",
    [
        fleet(runners=RUNNERS | {"build": RUNNERS["build"] | {"runsOn": ["new"]}}),
        fleet(runners=RUNNERS | {"build": RUNNERS["build"] | {"namespace": "elsewhere"}}),
        fleet(cluster=GENERIC | {"arc": {"version": "0.15.0"}}),
    ],
    ids=["labels", "namespace", "minor-version"],
)
def test_what_needs_a_runner_set_recreated(after, change):
    assert consequences(change, fleet(), after)[0][0] == "recreation"


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ({"sync": True}, {"sync": False}, 'Job "job" is no longer synced, and so is deleted'),
        ({"sync": False}, {"sync": True}, 'Job "job" is now synced, which starts it'),
        ({"sync": True}, None, 'Job "job" is deleted'),
        (
            {"sync": False},
            None,
            'Job "job" is no longer rendered; no sync prunes it, so remove it by hand',
        ),
    ],
)
def test_only_what_is_synced_is_deleted(before, after, text, change):
    sides = (fleet(workloads=job(pools="cpu", **side) if side else {}) for side in (before, after))
    assert [found for _, found in consequences(change, *sides)] == [text]


@pytest.mark.parametrize(
    ("gitops", "text"),
    [
        (
            {"revision": "next"},
            "gitops/root.yaml does not sync itself: apply it again after the merge",
        ),
        ({"destination": "other"}, "every release and manifest moves from in-cluster to other"),
    ],
)
def test_changes_to_the_wiring(gitops, text, change):
    after = fleet(cluster=GENERIC | {"gitops": ARGO | gitops})
    assert consequences(change, fleet(), after)[0][1].startswith(text)


def test_a_job_that_moves_to_other_hardware(change):
    Path("ci.yml").write_text("on: push\njobs: {bench: {runs-on: build}, other: {runs-on: test}}")

    def sized(cpu, memory):
        runners = RUNNERS | {
            "build": {
                "borrowGpuNodes": True,
                "resources": {"requests": {"cpu": cpu, "memory": memory}},
            }
        }
        return fleet(runners=runners, workflows={"paths": ["ci.yml"]})

    moves = [
        text
        for kind, text in consequences(change, sized(32, "128Gi"), sized(8, "16Gi"))
        if kind == "job-hardware"
    ]
    assert moves == [
        "ci.yml: bench moves from 32 cpu, 128Gi memory to 8 cpu, 16Gi memory; "
        "its timings will not be comparable"
    ]


def test_markdown_fits_a_comment_however_large_the_change_and_deletions_survive(change):
    def many(value, *more):
        runner = {"pools": "cpu", "env": {f"V{i}": value for i in range(5)}}
        return fleet(runners=dict.fromkeys((*(f"r{i}" for i in range(300)), *more), runner))

    text = change(many("a", "gone"), many("😀`|@team" * 40), "--format", "markdown", "--verbose")
    assert 50_000 < len(text.encode()) <= 65_536
    assert text.index('"gone" is deleted') < 300
    assert text.endswith("`fleetgen diff` prints them all\n\n</details>\n")


def test_the_working_tree_and_index_are_left_alone(change, fleetgen):
    change(fleet(), fleet(SLICED, SLICED_RUNNERS))
    before = git("status", "--porcelain"), Path(".git/index").read_bytes()
    fleetgen("diff", "HEAD")
    assert Path(".git/index").read_bytes() == before[1]
    assert git("status", "--porcelain") == before[0] == " M policies/fleet.yaml\n"


def test_a_missing_ref_and_a_shallow_clone_are_explained(change, fleetgen, tmp_path, monkeypatch):
    change(fleet(), fleet(SLICED, SLICED_RUNNERS))
    missing = fleetgen("diff", "nowhere")
    assert (missing.exit_code, "git fetch" in missing.stderr) == (2, True)
    git("commit", "--quiet", "--all", "--message=after")
    git("clone", "--quiet", "--depth=1", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir("shallow")
    shallow = fleetgen("diff", "HEAD~1")
    assert (shallow.exit_code, "fetch-depth: 0" in shallow.stderr) == (2, True)


def test_lists_are_matched_by_name_and_embedded_configs_are_parsed():
    before = {"env": [{"name": "A", "value": 1}, {"name": "B"}], "data": {"c": "x: {y: 1}\n"}}
    after = {
        "env": [{"name": "N"}, {"name": "B"}, {"name": "A", "value": 2}],
        "data": {"c": "x:\n  y: 2\n"},
    }
    assert [(c.field, c.before, c.after) for c in compare(before, after)] == [
        ("env[A].value", 1, 2),
        ("env[N]", None, {"name": "N"}),
        ("env[order]", ["A", "B"], ["B", "A"]),
        ("data.c.x.y", 1, 2),
    ]


def test_pinning_a_job_does_not_report_its_runner_pods_move_as_the_jobs(change):
    modes = ("kubernetes-novolume", "kubernetes")
    sides = (policy(runners={"ci": {"mode": mode, "gpu": 1, "max": 2}}) for mode in modes)
    assert not [
        text
        for _, text in consequences(change, *sides)
        if "capacity goes" in text or "loses" in text
    ]


def test_whole_gpus_are_labelled_before_a_shared_config_becomes_the_default(change):
    pools = {"a": gpus("l4", sharing={"strategy": "time-slicing", "replicas": 2}), "b": gpus("t4")}
    before, after = (
        policy(pools, {"provider": "generic", "devicePlugin": keys})
        for keys in ({}, {"defaultPools": ["a"]})
    )
    step = 'before the sync, set nvidia.com/device-plugin.config=unshared on the nodes of pool "b"'
    assert step in change(before, after)


LONG = [f"--option-{n}" for n in range(40)]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (LONG, [*LONG, "--new"], ("[...]", '[..., "--new"]')),
        (["--a", *LONG, "--z"], ["--b", *LONG], ('["--a", ..., "--z"]', '["--b", ...]')),
        ("x" * 300 + "1", "x" * 300 + "2", (f'...{"x" * 40}1"', f'...{"x" * 40}2"')),
        (["a"], ["a", "b"], ('["a"]', '["a", "b"]')),
    ],
    ids=["appended", "both-ends", "text", "short"],
)
def test_a_long_value_is_shown_where_it_changes(before, after, shown):
    assert show_change(Change(("args",), before, after)) == shown
