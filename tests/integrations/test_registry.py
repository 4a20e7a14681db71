"""What the registry gives a new integration."""

import re
import subprocess
import sys
from dataclasses import replace

import pytest

from fleetgen.core.checks import _BY_SUBJECT
from fleetgen.core.findings import RULES, Finding, Refusal, Rule, Severity
from fleetgen.integrations import registry
from fleetgen.inventory.cluster import Cluster
from fleetgen.pipeline import build_policy
from fleetgen.render.parts import CONTROLLERS, Chart, File, Manifest, Release
from tests.support import ROOT, job, policy


def widgets(cluster):
    """Render a chart and two custom resources that fleetgen has never heard of."""
    source = cluster.spec.source
    chart = Chart("https://charts.example.com", "widgets", "1.0.0")
    values = File("values/widgets.yaml", "size: 1\n", source)
    yield Release("widgets", "widgets", chart, {"size": 1}, values, "widgets", CONTROLLERS)
    for group, kind in (("example.com", "Widget"), ("gateway.networking.k8s.io", "Gateway")):
        text = f"apiVersion: {group}/v1\nkind: {kind}\nmetadata: {{name: one}}\n"
        yield Manifest(File(f"manifests/{kind.lower()}.yaml", text, source), None)


@pytest.mark.parametrize("tool", [None, "argocd", "flux"])
def test_a_new_chart_or_custom_resource_needs_no_entry_elsewhere(tmp_path, tool):
    cluster = {"gitops": {"tool": tool, "repo": "https://example.com/fleet.git"}}
    path = tmp_path / "fleet.yaml"
    path.write_text(policy(cluster=cluster if tool else None, workloads=job()))
    renderers = registry().renderers
    renderers = renderers._replace(for_nodes=[*renderers.for_nodes, widgets])
    build = build_policy(path, tmp_path, replace(registry(), renderers=renderers))
    assert build.ok, build.findings
    assert {"prod/values/widgets.yaml", "prod/manifests/widget.yaml"} <= build.files.keys()


def in_new_process(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


BUILD_REGISTRY = "from fleetgen.integrations import registry; registry(); "


def modules_with_checks():
    source = ROOT / "generator"
    files = (f for f in source.glob("fleetgen/**/*.py") if re.search("(?m)^@check", f.read_text()))
    return sorted(".".join(file.relative_to(source).with_suffix("").parts) for file in files)


def test_the_registry_loads_every_module_that_has_a_check():
    loaded = in_new_process(BUILD_REGISTRY + "import sys; print(*sys.modules)").split()
    assert set(modules_with_checks()) - set(loaded) == set()


def test_the_order_of_checks_does_not_depend_on_the_order_of_imports():
    show = """from fleetgen.core.checks import _BY_SUBJECT as checks
for subject in sorted(checks, key=repr): print([f.__qualname__ for f, _ in checks[subject]])"""
    backwards = "".join(f"import {name}; " for name in reversed(modules_with_checks()))
    assert in_new_process(backwards + show) == in_new_process(BUILD_REGISTRY + show)


def test_a_rule_knows_the_integration_that_defines_it():
    registry()
    names = ("no-fit", "unused-pool", "unserved-label", "synced-job-ttl")
    assert [RULES[name].integration for name in names] == [None, None, "arc", "workloads"]


def test_a_warning_that_stops_a_cluster_never_gives_a_successful_empty_build(tmp_path, monkeypatch):
    path = tmp_path / "fleet.yaml"
    path.write_text(policy(workloads=job()))
    rule = Rule("", "A warning, where only errors are allowed.", Severity.WARNING)

    def warn(cluster):
        yield Finding(cluster.spec.source.position, "looks odd", "look again")

    monkeypatch.setitem(_BY_SUBJECT, Cluster, [(warn, rule)])
    with pytest.raises(Refusal, match="looks odd"):
        build_policy(path, tmp_path, registry())
