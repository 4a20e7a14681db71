"""Checks that an imported policy renders the same runners as the input files describe."""

from collections.abc import Iterable, Sequence

from fleetgen.commands.importing.log import Log
from fleetgen.commands.importing.verify import parsed_file, report_changes, trees_of
from fleetgen.commands.importing.wrappers import Values
from fleetgen.core.changes import compare
from fleetgen.core.data import Json
from fleetgen.integrations.arc.importer.config_maps import read_config_map
from fleetgen.integrations.arc.importer.jobs import read_jobs
from fleetgen.integrations.arc.importer.runner import Runner
from fleetgen.integrations.arc.importer.runner_deployments import read_runner_deployments
from fleetgen.integrations.arc.importer.scale_sets import read_scale_set
from fleetgen.integrations.arc.scale_sets import is_scale_set
from fleetgen.pipeline import Registry
from fleetgen.render.tree import Tree


def verify_runners(runners: Sequence[Runner], tree: Tree, log: Log) -> None:
    """Log each difference between the imported runners and the runners rendered in `tree`."""
    rendered = {runner.name: runner for runner in _rendered_runners(tree)}
    for runner in runners:
        if runner.name not in rendered:
            log.loss(runner.position, f'runner "{runner.name}" renders under another name')
            continue
        now = rendered[runner.name].facts
        now["arc"] = _only_stated_keys(now["arc"], runner.arc) or None
        report_changes(runner.position, f'runner "{runner.name}"', compare(runner.facts, now), log)


def first_difference(text: str, runners: Sequence[Runner], registry: Registry) -> str | None:
    """Render the policy `text`, and describe its first difference from the imported `runners`.

    Return None if nothing is lost.
    """
    log = Log()
    for tree in trees_of(text, registry, log):
        verify_runners(runners, tree, log)
    return log.first_loss


def _only_stated_keys(rendered: Json, stated: Json) -> Json:
    """Keep only the rendered keys that the input also states.

    For example, a plain Helm values file states no chart version or namespace, so the import cannot
    compare those.
    """
    return {
        key: _only_stated_keys(value, stated[key]) if isinstance(value, dict) else value
        for key, value in rendered.items()
        if key in stated
    }


def _rendered_runners(tree: Tree) -> Iterable[Runner]:
    """Read the runners back from the rendered files, in the same way as the input was read."""
    scale_sets = []
    for release in tree.releases:
        if is_scale_set(release):
            values = Values(
                parsed_file(release.file),
                release.name,
                release.namespace,
                version=release.chart.version,
            )
            scale_sets.append(read_scale_set(values, Log()))
    documents = [
        parsed_file(manifest.file) for manifest in tree.manifests if not manifest.is_adopted
    ]
    deployments, autoscalers, config_maps = (
        [document for document in documents if document.child("kind").text == kind]
        for kind in ("RunnerDeployment", "HorizontalRunnerAutoscaler", "ConfigMap")
    )
    jobs = read_jobs(
        scale_sets, [read_config_map(document, None) for document in config_maps], Log()
    )
    with_job = {job.runner.name: job.runner for job in jobs}
    yield from (with_job.get(runner.name, runner) for runner in scale_sets)
    yield from read_runner_deployments(deployments, autoscalers, Log())
