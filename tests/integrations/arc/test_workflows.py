"""`runs-on`, followed through matrices and reusable workflows."""

import json
from pathlib import Path

import pytest

from tests.support import policy

RUNNERS = {"cpu": {"runsOn": ["Big"]}, "gpu-l4": {"gpu": 1, "group": "ml"}}
SETTINGS = {"paths": [".github/workflows"], "externalLabels": ["mac-*"]}


@pytest.fixture
def check(fleetgen, write_policy):
    def check(**workflows):
        Path(".github/workflows").mkdir(parents=True, exist_ok=True)
        for name, text in workflows.items():
            Path(f".github/workflows/{name}.yml").write_text(text)
        write_policy(policy(runners=RUNNERS, workflows=SETTINGS))
        return json.loads(fleetgen("lint", "--format", "json").stdout)["findings"]

    return check


def one_job(runs_on, more=""):
    return f"on: push\njobs:\n  a:\n    runs-on: {runs_on}\n    steps: [{{run: nvidia-smi}}]\n    {more}\n"


def messages(findings):
    return [finding["message"] for finding in findings]


@pytest.mark.parametrize(
    "runs_on",
    [
        "cpu",
        "[CPU, big]",
        "ubuntu-24.04-arm",
        "[self-hosted, mac-m4]",
        "{group: ml, labels: gpu-l4}",
        "{group: ml}",
        "${{ inputs['runner'] || 'cpu' }}",
        '${{ fromJSON(\'["cpu", "big"]\') }}',
        "${{ format('gpu-{0}', 'l4') }}",
        "${{ 1 == 2 && 'nobody' || 'cpu' }}",
    ],
)
def test_served(runs_on, check):
    assert check(ci=one_job(runs_on)) == []


@pytest.mark.parametrize(
    "runs_on",
    [
        "cpu-large",
        "[cpu, gpu-l4]",
        "[self-hosted, cpu]",
        "{group: ml, labels: cpu}",
        "ubuntu-24.4",
        "ubuntu-20.04",
        "macos-12",
        "windows-2024",
        "[self-hosted, ubuntu-latest]",
        "${{ inputs.runner }}",
    ],
)
def test_unserved(runs_on, check):
    [finding] = check(ci=one_job(runs_on))
    assert (finding["rule"], finding["file"], finding["line"]) == (
        "unserved-label",
        ".github/workflows/ci.yml",
        4,
    )


def test_a_matrix_is_expanded_as_github_does(check):
    matrix = """strategy:
      matrix:
        card: [l4, t4, a10]
        os: [linux]
        exclude: [{card: a10}]
        include: [{card: l4, extra: 1}, {card: h100}]"""
    findings = check(ci=one_job("gpu-${{ matrix.card }}", matrix))
    assert messages(findings) == ["no runner serves [gpu-t4]", "no runner serves [gpu-h100]"]


def test_a_label_is_followed_through_callers_and_reported_where_it_is_written(check):
    inner = (
        "on: {workflow_call: {inputs: {runner: {default: stale}}}}\n"
        + one_job("${{ inputs.runner }}")[9:]
    )
    caller = """on: push
jobs:
  given:
    strategy:
      matrix:
        target: [{runner: cpu}, {runner: typo}]
    uses: ./.github/workflows/inner.yml
    with: {runner: "${{ matrix.target.runner }}"}
  defaulted:
    uses: ./.github/workflows/inner.yml
"""
    findings = check(inner=inner, caller=caller)
    assert [(f["message"], Path(f["file"]).stem, f["line"]) for f in findings] == [
        ("no runner serves [typo]", "caller", 6),
        ("no runner serves [stale]", "inner", 1),
    ]


@pytest.mark.parametrize(
    ("runs_on", "more"),
    [
        ("${{ vars.RUNNER }}", ""),
        ("${{ github.ref == 'main' && 'cpu' || 'nobody' }}", ""),
        (
            "${{ matrix.runner }}",
            'strategy: {matrix: "${{ fromJSON(needs.plan.outputs.matrix) }}"}',
        ),
        ("${{ matrix.runner }}", 'strategy: {matrix: {runner: "${{ fromJSON(vars.ALL) }}"}}'),
        ("${{ ((( }}", ""),
    ],
)
def test_what_is_decided_at_run_time_is_listed_and_not_guessed(runs_on, more, check):
    [finding] = check(ci=one_job(runs_on, more))
    assert (finding["rule"], finding["severity"]) == ("unresolved-runs-on", "note")
    assert runs_on in finding["message"]


def test_a_job_that_shows_no_sign_of_a_gpu_draws_a_note_that_fails_nothing(check, fleetgen):
    [finding] = check(ci=one_job("gpu-l4").replace("nvidia-smi", "cargo build"))
    assert finding["rule"] == "gpu-runner-for-cpu-job"
    assert fleetgen("lint", "--strict").exit_code == 0


def test_a_broken_or_missing_workflow_does_not_block_a_render(check, fleetgen):
    assert [f["rule"] for f in check()] == ["unreadable-workflow"]
    assert [f["rule"] for f in check(ci="jobs: [")] == ["unreadable-workflow"]
    assert fleetgen("render").exit_code == 0


def nested(passed):
    """Five workflows of 16 legs each, which call one another."""
    job = {"strategy": {"matrix": {"n": list(range(16))}}}
    calls = [job | {"uses": f"./w{n}.yml", "with": {"a": passed}} for n in range(1, 5)]
    return {
        f"w{n}": json.dumps({"on": "workflow_call" if n else "push", "jobs": {"job": body}})
        for n, body in enumerate([*calls, job | {"runs-on": "nobody"}])
    }


def test_calls_with_equal_inputs_are_followed_once(check):
    assert messages(check(**nested("same"))) == ["no runner serves [nobody]"]


def test_matrices_that_multiply_through_calls_stop_at_a_limit(check):
    assert messages(check(**nested("${{ inputs.a }}-${{ matrix.n }}"))) == [
        "matrices and calls expand to over 10,000 jobs here; the rest were not checked",
        "no runner serves [nobody]",
    ]


def test_text_that_is_pasted_into_itself_is_not_followed_for_ever(check):
    expression = "'x'"
    for _ in range(12):
        expression = f"format('{'{0}' * 20}', {expression})"
    [finding] = check(ci=one_job(json.dumps(f"${{{{ {expression} }}}}")))
    assert finding["rule"] == "unresolved-runs-on"


NOVOLUME = {"mode": "kubernetes-novolume"}
OPTIONAL = {"env": {"ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER": False}}
DOCKER_STEP = "container: cuda, steps: [{uses: 'docker://alpine'}]"


@pytest.mark.parametrize(
    ("runner", "body", "found"),
    [
        (NOVOLUME, "steps: []", ["job-without-container"]),
        (NOVOLUME, "container: ''", ["job-without-container"]),
        (NOVOLUME, "container: {image: a}", []),
        (NOVOLUME, "container: '${{ vars.IMAGE }}'", []),
        (NOVOLUME | OPTIONAL, "steps: []", []),
        (NOVOLUME | {"ignore": {"job-without-container": "patched hooks"}}, "steps: []", []),
        (NOVOLUME | {"gpu": 1}, DOCKER_STEP, ["docker-step-doubles-gpus"]),
        (NOVOLUME, DOCKER_STEP, []),
        ({"gpu": 1}, DOCKER_STEP, []),
    ],
)
def test_jobs_on_runners_with_hooks(runner, body, found, fleetgen, write_policy):
    Path("ci.yml").write_text(f"on: push\njobs: {{a: {{runs-on: ci, {body}}}}}")
    write_policy(policy(runners={"ci": runner}, workflows={"paths": "ci.yml"}))
    findings = json.loads(fleetgen("lint", "--format", "json").stdout)["findings"]
    assert [each["rule"] for each in findings if each["file"] == "ci.yml"] == found
