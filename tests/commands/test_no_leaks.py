"""Plants credentials in each string that a command handles, and finds none in what it prints."""

import copy
import json
import os
import random
import string

import pytest
import yaml

from tests.commands.test_drift import node, scale_set
from tests.commands.test_import import VALUES, application, helm_release
from tests.support import HEAD, build, git, job, policy, rules

SEED = int(os.environ.get("FLEETGEN_SEED", "1"))
FORMS = [
    "ghp_{}",
    "xoxb-1-{}",
    "https://me:p$a/{}@example.com/x",
    "https://example.com/x?sv=1&sig={}",
    "https://hooks.slack.com/services/T0/B0/{}",
    "curl -H 'Authorization: Basic {}' example.com",
    "mysql -uroot -p{}",
    "API_KEY={}",
]
POD = {
    "metadata": {"labels": {"team": "a"}, "annotations": {"note": "a"}},
    "spec": {
        "serviceAccountName": "builder",
        "nodeSelector": {"tier": "a"},
        "tolerations": [{"key": "a", "value": "b"}],
        "volumes": [{"name": "v", "csi": {"driver": "d", "volumeAttributes": {"a": "b"}}}],
        "containers": [
            {
                "name": "runner",
                "image": "mine:1",
                "args": ["run"],
                "env": [{"name": "A", "value": "b"}],
                "resources": {"requests": {"cpu": "1"}},
                "volumeMounts": [{"name": "v", "mountPath": "/v"}],
                "livenessProbe": {
                    "httpGet": {"port": 80, "httpHeaders": [{"name": "a", "value": "b"}]}
                },
            }
        ],
    },
}
PROXY = {"proxy": {"http": {"url": "http://proxy"}, "noProxy": ["a"]}}
SIZE = {"nodes": 1, "cpu": "16", "memory": "64Gi", "labels": {"tier": "a"}}
FLEET = yaml.safe_load(HEAD) | {
    "clusters": {
        "prod": {
            "description": "a",
            "gitops": {"tool": "argocd", "repo": "https://example.com/r", "destination": "a"},
            "devicePlugin": {"values": {"podAnnotations": {"a": "b"}}},
            "pools": {"gpu": SIZE | {"gpus": {"type": "l4"}, "taints": ["a=b:PreferNoSchedule"]}},
        }
    },
    "profiles": {"base": {"group": "a", "runsOn": ["b"], "values": PROXY}},
    "runners": {
        "ci": {"extends": ["base"], "pod": POD, "mode": "kubernetes", "job": {"env": {"A": "b"}}}
    },
    "workloads": job(gpu={"types": ["l4"]}, env={"A": "b"}, pools=["gpu"]),
}
FULL_VALUES = VALUES | PROXY | {"template": POD, "scaleSetLabels": ["a"], "labels": {"a": "b"}}
NODE = node(
    "a",
    1,
    {"cloud.google.com/gke-nodepool": "a", "team": "a"},
    [{"key": "a", "value": "b", "effect": "NoSchedule"}],
)
IMPORTED = {
    "values": FULL_VALUES,
    "helm-release": helm_release(VALUES),
    "application": application(
        values=yaml.safe_dump(VALUES), parameters=[{"name": "runnerGroup", "value": "a"}]
    ),
    "scale-set": scale_set(),
    "runner-deployment": {
        "kind": "RunnerDeployment",
        "metadata": {"name": "a", "namespace": "b", "annotations": {"a": "b"}},
        "spec": {
            "template": {
                "spec": {
                    "repository": "a/b",
                    "labels": ["c"],
                    "dockerEnv": [{"name": "A", "value": "b"}],
                }
            }
        },
    },
    "plugin": {"gfd": {"enabled": True}, "config": {"default": "a", "map": {"a": "version: v1"}}},
    "node": NODE,
}


def planted(document):
    """Copies of `document`, each with a new credential in one value or key, and that credential."""
    rng = random.Random(SEED)

    def variants(data):
        if isinstance(data, str):
            yield lambda text: text
        for key, value in (
            enumerate(data)
            if isinstance(data, list)
            else data.items()
            if isinstance(data, dict)
            else ()
        ):
            for plant in variants(value):
                yield lambda text, key=key, plant=plant: replaced(data, key, plant(text))
            if isinstance(key, str):
                yield lambda text, key=key: {text if k == key else k: v for k, v in data.items()}

    def replaced(data, key, value):
        data = copy.copy(data)
        data[key] = value
        return data

    for plant in variants(document):
        # The first form is also a valid label, and the second a valid name, so those get further in.
        for form in (*FORMS[:2], rng.choice(FORMS[2:])):
            secret = "".join(rng.choices(string.ascii_lowercase + string.digits, k=24))
            yield json.dumps(plant(form.format(secret))), secret


def commit(fleetgen):
    is_sound = fleetgen("render").exit_code == 0
    if is_sound:
        git("add", "--all")
        git("commit", "--quiet", "--allow-empty", "--message=policy")
    return is_sound


@pytest.mark.parametrize("kind", IMPORTED)
def test_import(kind, fleetgen):
    for text, secret in planted(IMPORTED[kind]):
        assert secret[:12] not in fleetgen("import", "-", input=text).output, text


def test_lint_warns_of_each_and_repeats_none(fleetgen, write_policy):
    assert build(json.dumps(FLEET)).ok
    for text, secret in planted(FLEET):
        write_policy(text)
        result = fleetgen("lint", "--format", "json")
        assert secret[:12] not in result.output, text
        assert result.exit_code == 1 or "literal-credential" in result.output, text


def test_diff_hides_one_that_comes_and_one_that_goes(fleetgen, write_policy):
    git("init")
    write_policy(json.dumps(FLEET))
    assert commit(fleetgen)
    clean, forms, compared = git("rev-parse", "HEAD").strip(), ["text", "markdown", "json"], 0
    for text, secret in planted(FLEET):
        write_policy(text)
        if commit(fleetgen):
            compared += 1
            form = f"--format={forms[compared % 3]}"
            comes = fleetgen("diff", clean, form)
            write_policy(json.dumps(FLEET))
            goes = fleetgen("diff", "HEAD", form)
            assert (comes.exit_code, goes.exit_code) == (0, 0)
            assert secret[:12] not in comes.output + goes.output, text
    assert compared > 50


@pytest.mark.parametrize(
    "live", [scale_set(template=POD, **PROXY), NODE], ids=["scale-set", "node"]
)
def test_drift(live, fleetgen, write_policy):
    write_policy(policy(runners={"ci": {"pod": {"metadata": {"labels": {"team": "b"}}}}}))
    for text, secret in planted(live):
        assert secret[:12] not in fleetgen("drift", "-", "--format=json", input=text).output, text


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_moving_passwords_into_a_secret_posts_none(form, fleetgen, write_policy):
    def fleet(value, args):
        keys = {"env": {"DB_PASSWORD": value}}
        return policy(runners={"ci": keys | {"args": args, "mode": "kubernetes", "job": keys}})

    git("init")
    write_policy(fleet("two words", ["--token", "hunter"]))
    assert commit(fleetgen)
    write_policy(
        fleet({"valueFrom": {"secretKeyRef": {"name": "db", "key": "a"}}}, ["--token", "other"])
    )
    output = fleetgen("diff", "HEAD", "--format", form).output
    assert [word for word in ("two words", "hunter", "other") if word in output] == []
    assert (output.count("(hidden)"), output.count("secretKeyRef")) == (4, 2)


@pytest.mark.parametrize(
    "line",
    [
        "env: {PASSWORD: !hunter}",
        "env: {PASSWORD: *hunter}",
        "env: {PASSWORD: {valueFrom: hunter}}",
        "max: {token: hunter}",
        "values: {token: hunter}",
        "pod: {metadata: {labels: {password: hunter and more}}}",
    ],
)
def test_a_finding_repeats_no_password_that_only_its_name_gives_away(line):
    result = build(policy() + f"runners:\n  ci:\n    {line}\n")
    assert not result.ok
    assert "hunter" not in "".join(map(str, result.findings))


def test_an_unused_profile_is_checked_and_an_entry_may_ignore_its_profiles_value():
    profiles = {"base": {"env": {"TOKEN": "public-demo"}}}
    assert "literal-credential" in rules(build(policy(profiles=profiles)))
    runner = {"extends": "base", "ignore": {"literal-credential": "a public demo token"}}
    assert "literal-credential" not in rules(
        build(policy(profiles=profiles, runners={"ci": runner}))
    )
