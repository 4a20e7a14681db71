"""Describes what programs can rely on, in a form that a release can store and a test can compare."""

import dataclasses
import inspect
import json
import shutil
from pathlib import Path

import fleetgen as package
from fleetgen.cli.main import main
from fleetgen.core.findings import RULES
from fleetgen.policy.schema import policy_schema
from tests.support import ROOT, git

RELEASES = sorted((ROOT / "tests" / "releases").iterdir())

# Keys whose children are the user's own names or data.
_FREE_FORM = {"requests", "before", "after", "policy", "cluster", "types", "pendingReasons"}


def released(release, part):
    return set(json.loads((release / "interface.json").read_text())[part])


def names():
    """Commands, flags and their choices, rules, policy keys and the Python API."""
    found = {f"rule {rule.name} {rule.severity}" for rule in RULES.values()}
    for name, command in main.commands.items():
        for parameter in command.params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                found.add(f"command {name} {flag}")
                choices = getattr(parameter.type, "choices", ())
                found |= {f"command {name} {flag} {choice}" for choice in choices}
    schema = policy_schema()
    for model in (schema, *schema["$defs"].values()):
        found |= {f"key {model['title']}.{key}" for key in model["properties"]}
    found |= {f"python {name}" for name in package.__all__}
    arguments = inspect.signature(package.compile_policy).parameters
    finding = package.compile_policy(ROOT / "tests/cases/bad/gigabytes.yaml").findings[0]
    found |= {f"python compile_policy({name})" for name in arguments}
    return found | {f"python finding.{field.name}" for field in dataclasses.fields(finding)}


def key_paths(data, path):
    """The path of each key and item, with the type of each value that is not null."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield f"{path}.{key}"
            if key not in _FREE_FORM:
                yield from key_paths(value, f"{path}.{key}")
    elif isinstance(data, list):
        for item in data:
            yield from key_paths(item, f"{path}[]")
    elif data is not None:
        yield f"{path}: {type(data).__name__}"


def json_keys(fleetgen):
    """Runs each command that prints JSON and needs no control plane, in the working directory."""
    shutil.copytree(RELEASES[0] / "runners", ".", dirs_exist_ok=True)
    for command in (["init"], ["add", "."], ["commit", "--message=released"]):
        git(*command)
    policy = Path("policies/fleet.yaml")
    policy.write_text(policy.read_text().replace("max: 2", "max: 3"))
    size = {"allocatable": {"cpu": "47", "memory": "180Gi"}}
    node = {"kind": "Node", "metadata": {"name": "a"}, "status": size}
    Path("nodes.json").write_text(json.dumps(node))
    pod = {"containers": [{"name": "c", "image": "i", "resources": {"requests": {"cpu": 40}}}]}
    Path("pod.json").write_text(
        json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": pod})
    )
    runs = {
        "fit": ["fit", "pod.json", "--cluster=all-tainted", "--format=json"],
        "lint": ["lint", "--format=json"],
        "sarif": ["lint", "--format=sarif"],
        "explain": ["explain", "unpinned", "--format=json"],
        "diff": ["diff", "HEAD", "--format=json"],
        "drift": ["drift", "nodes.json", "--cluster=all-tainted", "--format=json"],
    }
    outputs = {name: json.loads(fleetgen(*arguments).stdout) for name, arguments in runs.items()}
    return {path for name, output in outputs.items() for path in key_paths(output, name)}


def simulate_keys(run):
    policy = RELEASES[0] / "runners/policies/fleet.yaml"
    return set(key_paths(json.loads(run(policy, "--format=json")), "simulate"))
