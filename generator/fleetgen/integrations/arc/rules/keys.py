"""Rules on a runner's policy keys, after its profiles and cluster overrides are merged."""

from collections.abc import Iterator

from fleetgen.core.checks import check
from fleetgen.core.errors import (
    CONFLICTING_KEYS,
    DUPLICATE_KEY,
    INVALID_NAME,
    INVALID_VALUE,
    MISSING_KEY,
    OWNED_KEY,
    UNSUPPORTED_FIELD,
    UNSUPPORTED_VERSION,
)
from fleetgen.core.findings import Finding
from fleetgen.core.source import reads_as_text
from fleetgen.integrations.arc.scale_sets import ROLE_RULES, SCALE_SET_CHART
from fleetgen.kube import names
from fleetgen.policy.document import Entry
from fleetgen.policy.entries import NodeChoice, RunnerSpec
from fleetgen.policy.fields import minor_of
from fleetgen.policy.merge import settle
from fleetgen.render.schema import against_chart
from fleetgen.rules.subjects import StatedPolicy

# Chart keys that fleetgen writes, and the policy key to use for each.
OWNED_VALUES = {
    "githubConfigUrl": "arc.url",
    "githubConfigSecret": "arc.secret",
    "controllerServiceAccount": "arc.controller",
    "runnerScaleSetName": "the runner's own name",
    "runnerGroup": "group",
    "scaleSetLabels": "runsOn",
    "minRunners": "min",
    "maxRunners": "max",
    "containerMode": "mode",
    "template": "pod",
    "namespaceOverride": "namespace",
}


@check()
def runner_keys(entry: Entry) -> Iterator[Finding]:
    """Validate a runner's name, mode, formats, chart version, `values`, `min` and `max`."""
    if (spec := entry.runner) and entry.cluster_spec:
        yield from _check_name(entry, spec)
        yield from _check_mode(spec)
        yield from _check_formats(spec)
        yield from _check_versions(spec)
        yield from _check_values(spec)
        if spec.max is not None and (spec.min or 0) > spec.max:
            message = f"{entry} has `min` above `max`"
            yield INVALID_VALUE.at(spec.at("min"), message, "lower `min` or raise `max`")


def _check_name(entry: Entry, spec: RunnerSpec) -> Iterator[Finding]:
    """Reject a name or label that ARC cannot use, and a missing `arc.url` or `arc.secret`."""
    for name in dict.fromkeys([entry.name, entry.label]):
        rule = names.dns_subdomain(name.replace("_", "-"), limit=45)
        if rule or not reads_as_text(name):
            subject = "a runner's name" if name == entry.name else "with arc.prefix, a name still"
            yield INVALID_NAME.at(
                entry.position,
                f'ARC cannot use the name "{name}" ({len(name)} characters)',
                f"{subject} {rule or 'must not be a number or boolean'}; more labels go in `runsOn`",
            )
            break
    for index, label in enumerate(spec.more_labels):
        if len(label) > 255:
            message = "with arc.prefix, this label has more than 255 characters"
            yield INVALID_VALUE.at(spec.at("runsOn", index), message, "shorten it")
    for key in ("url", "secret") if "scale-set" in spec.formats else ("url",):
        if not spec.arc.states(key):
            yield MISSING_KEY.at(
                entry.position, f"{entry} needs arc.{key}", f"add `{key}` to the top-level `arc`"
            )


def _check_mode(spec: RunnerSpec) -> Iterator[Finding]:
    """Reject keys that have no effect in the runner's mode."""
    applies = {
        "dind": spec.mode == "dind",
        "job": spec.has_job_pod,
        "workVolume": spec.mode == "kubernetes",
    }
    for key in applies:
        if spec.source.child(key).entries and not applies[key]:
            yield CONFLICTING_KEYS.at(
                spec.at(key),
                f"`{key}` has no effect under `mode: {spec.mode}`",
                f"set `mode: {'dind' if key == 'dind' else 'kubernetes'}`, or `{key}: null`",
            )
    if spec.pinned:
        for key in filter(spec.job.states, NodeChoice.known_keys()):
            yield CONFLICTING_KEYS.at(
                spec.at("job", key),
                f"job.{key} has no effect, as the job pod is pinned to its runner's node",
                f"move `{key}` to the runner, or set `job.pinned: false`",
            )
    if spec.mode == "kubernetes-novolume" and spec.pinned:
        yield CONFLICTING_KEYS.at(
            spec.at("job", "pinned"),
            "the hooks of kubernetes-novolume never pin the job pod",
            "remove `pinned`, or set `mode: kubernetes`",
        )


def _check_formats(spec: RunnerSpec) -> Iterator[Finding]:
    """Reject settings that the `runner-deployment` format does not support, and a missing `max`."""
    if "runner-deployment" not in spec.formats:
        return
    if spec.has_job_pod:
        yield UNSUPPORTED_FIELD.at(
            spec.at("mode"),
            f"fleetgen renders no RunnerDeployment for `mode: {spec.mode}`",
            "use `formats: [scale-set]`, or the plain or dind mode",
        )
    if spec.max is None:
        yield MISSING_KEY.at(
            spec.at("formats"), "a RunnerDeployment's autoscaler needs `max`", "add `max`"
        )
    for key in ("values", "listener"):
        if spec.source.child(key).entries and "scale-set" not in spec.formats:
            message = f"only a scale set has `{key}`"
            yield UNSUPPORTED_FIELD.at(spec.at(key), message, f"set `{key}: null`")


def _check_versions(spec: RunnerSpec) -> Iterator[Finding]:
    """Reject settings that the pinned chart version is too old to read."""
    if "scale-set" not in spec.formats:
        return
    version = minor_of(spec.arc.version)
    for key, is_used, since in (
        ("values.listenerConfig", spec.source.child("values", "listenerConfig").entries, (0, 15)),
        ("runsOn", spec.runs_on, (0, 14)),
        ("mode", spec.mode == "kubernetes-novolume", (0, 13)),
    ):
        if is_used and version < since:
            yield UNSUPPORTED_VERSION.at(
                spec.at(*key.split(".")),
                f"chart {spec.arc.version} silently ignores this `{key}`",
                f"set arc.version to {since[0]}.{since[1]}.0 or later",
            )


def _check_values(spec: RunnerSpec) -> Iterator[Finding]:
    """Reject keys in `values` that fleetgen writes itself, and validate the rest against the
    chart's schema.
    """
    if spec.values is None:
        return
    given = spec.values.entries
    for key in OWNED_VALUES.keys() & given.keys():
        # Two exceptions: a null runnerScaleSetName makes the chart use the release name, and
        # containerMode may add rules to the Role of the kubernetes modes.
        drops_name = key == "runnerScaleSetName" and given[key].value is None and not spec.release
        adds_rules = key == "containerMode" and given[key].entries.keys() == {ROLE_RULES}
        if drops_name and spec.arc.prefix:
            message = "the scale set would take its release's name, which lacks arc.prefix"
            fix = "remove this, or give the runner `arc: {prefix: null}`"
            yield CONFLICTING_KEYS.at(given[key].position, message, fix)
        elif not drops_name and not (adds_rules and spec.has_job_pod):
            yield OWNED_KEY.at(
                given[key].position,
                f"fleetgen writes `{key}`",
                f"set it through {OWNED_VALUES[key]}",
            )
    own = settle(spec.values.without(*OWNED_VALUES, "listenerTemplate"))
    yield from against_chart(own.plain(), SCALE_SET_CHART, spec.arc.version, own)


@check()
def scale_set_name_clashes(stated: StatedPolicy) -> Iterator[Finding]:
    """Reject scale sets that share a name in one cluster, or share a URL, group and name on GitHub."""
    in_cluster: dict[tuple[str, str], Entry] = {}
    scale_sets: dict[tuple[str, str, str], Entry] = {}
    for entry in stated.policy.entries:
        if not (spec := entry.runner) or not spec.arc.url or "scale-set" not in spec.formats:
            continue
        identity = (
            spec.arc.url.rstrip("/").lower(),
            (spec.group or "default").lower(),
            entry.label,
        )
        name = entry.label.replace("_", "-")
        first = in_cluster.setdefault((entry.cluster, name), entry)
        if first.object_name != entry.object_name:
            message = f'with arc.prefix, {entry} and {first} both name their scale set "{name}"'
            yield DUPLICATE_KEY.at(entry.position, message, "rename one of them")
        elif (first := scale_sets.setdefault(identity, entry)) is not entry:
            yield DUPLICATE_KEY.at(
                entry.position,
                f'{entry} has the same URL, group and name in clusters "{first.cluster}" and '
                f'"{entry.cluster}", and GitHub allows only one such scale set',
                f"give it another group: `overrides: {{{entry.cluster}: {{group: ...}}}}`",
            )
