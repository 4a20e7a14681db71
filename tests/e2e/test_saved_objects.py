"""Objects saved from a real API server render to objects that it creates again."""

import pytest
import yaml

from fleetgen.commands.control_plane.plane import CLAIM_CONTROLLER, control_plane
from fleetgen.commands.control_plane.processes import Processes
from tests.e2e.support import Cluster
from tests.support import adopting, build, parsed

pytestmark = pytest.mark.e2e

CONTAINERS = "containers: [{name: c, image: 'a:1', resources: {requests: {cpu: 1, memory: 1Gi}}}]"
JOB = f"template: {{spec: {{restartPolicy: Never, {CONTAINERS}}}}}"
REPLICAS = (
    "selector: {matchLabels: {app: NAME}}, "
    f"template: {{metadata: {{labels: {{app: NAME}}}}, spec: {{{CONTAINERS}}}}}"
)
BY_LABEL = "topologyKey: zone, labelSelector: {matchLabels: {a: b}}, matchLabelKeys: [app]"
CLASSES = """\
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: vm}, handler: vm,
 overhead: {podFixed: {cpu: 100m}}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: plain}
"""
WITH_PODS = {
    "job": ("batch/v1", "Job", JOB),
    "indexed": ("batch/v1", "Job", f"completionMode: Indexed, completions: 2, {JOB}"),
    "manual": (
        "batch/v1",
        "Job",
        "manualSelector: true, "
        + REPLICAS.replace("containers", "restartPolicy: Never, containers"),
    ),
    "cronjob": ("batch/v1", "CronJob", f"schedule: '0 0 29 2 *', jobTemplate: {{spec: {{{JOB}}}}}"),
    "deployment": ("apps/v1", "Deployment", REPLICAS),
    "statefulset": ("apps/v1", "StatefulSet", REPLICAS),
    "daemonset": ("apps/v1", "DaemonSet", REPLICAS),
    "pod": ("v1", "Pod", CONTAINERS),
    "bound": ("v1", "Pod", f"nodeName: old, {CONTAINERS}"),
    "debugged": ("v1", "Pod", CONTAINERS),
    "terminating": ("v1", "Pod", f"nodeName: old, {CONTAINERS}"),
    "sandboxed": ("v1", "Pod", f"runtimeClassName: vm, {CONTAINERS}"),
    "spread": (
        "v1",
        "Pod",
        f"topologySpreadConstraints: [{{maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, {BY_LABEL}}}], "
        "affinity: {podAntiAffinity: {"
        f"requiredDuringSchedulingIgnoredDuringExecution: [{{{BY_LABEL}}}], "
        "preferredDuringSchedulingIgnoredDuringExecution: "
        f"[{{weight: 1, podAffinityTerm: {{{BY_LABEL}}}}}]}}}}, {CONTAINERS}",
    ),
}
WITHOUT_PODS = {
    "service": ("v1", "Service", "ports: [{port: 80}], type: NodePort"),
    "claim": (
        "v1",
        "PersistentVolumeClaim",
        "accessModes: [ReadWriteOnce], volumeName: v, resources: {requests: {storage: 1Gi}}",
    ),
    "budget": ("policy/v1", "PodDisruptionBudget", "minAvailable: 1"),
}
PLACEMENTS = {
    "unplaced": {},
    "gpu": {"gpu": 1},
    "preemptible": {"borrowGpuNodes": {"preemptible": True}},
    "other-classes": {"pod": {"spec": {"priorityClassName": "high", "runtimeClassName": "plain"}}},
}
KINDS = "jobs,cronjobs,deployments,replicasets,statefulsets,daemonsets,pods,services,pvc,pdb"


@pytest.fixture(scope="module")
def cluster(programs):
    """Start an API server with all of its default admission, and the controllers that make pods."""
    start, groups = Processes.start, []

    def with_default_admission(processes, program, *arguments, **options):
        groups.append(processes)
        kept = (each for each in arguments if not each.startswith("--disable-admission-plugins"))
        start(processes, program, *kept, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Processes, "start", with_default_admission)
        with control_plane(programs) as plane:
            patch.undo()
            groups[-1].start(
                programs[CLAIM_CONTROLLER],
                f"--kubeconfig={plane.kubeconfig}",
                "--controllers=serviceaccount,job,deployment,replicaset,statefulset",
                "--leader-elect=false",
                "--secure-port=0",
            )
            yield Cluster(plane, programs)


def create_namespace(cluster, name):
    cluster.kubectl("create", "namespace", name)
    path = f"/api/v1/namespaces/{name}/serviceaccounts"
    cluster.plane.wait_for("the default account", lambda: bool(cluster.api.items(path)))


@pytest.fixture(scope="module")
def saved(cluster):
    """Create each object, and return `kubectl get -o yaml` of them and of what they made."""
    create_namespace(cluster, "old")
    cluster.kubectl("create", "-f-", stdin=CLASSES)
    borrower = parsed(build(adopting(**PLACEMENTS["preemptible"]), manifest_of("pod")))
    cluster.apply([borrower["prod/manifests/priorityclass-fleetgen-borrower.yaml"]])
    manifests = "\n---\n".join(map(manifest_of, WITH_PODS | WITHOUT_PODS))
    cluster.kubectl("apply", "-nold", "-f-", stdin=manifests)
    cluster.kubectl("create", "job", "-nold", "run", "--from=cronjob/cronjob")
    cluster.kubectl("debug", "-nold", "debugged", "--image=b:1", "--profile=general")
    cluster.kubectl("delete", "-nold", "pod/terminating", "--cascade=foreground", "--wait=false")

    def have_made_their_pods():
        pods = cluster.api.items("/api/v1/namespaces/old/pods")
        return sum("ownerReferences" in pod["metadata"] for pod in pods) == 6

    cluster.plane.wait_for("the controllers", have_made_their_pods)
    return yaml.safe_load(cluster.kubectl("get", "-nold", KINDS, "-oyaml"))["items"]


def manifest_of(name):
    version, kind, spec = (WITH_PODS | WITHOUT_PODS)[name]
    metadata = f"{{name: {name}, labels: {{app: {name}}}}}"
    text = f"{{apiVersion: {version}, kind: {kind}, metadata: {metadata}, spec: {{{spec}}}}}"
    return text.replace("NAME", name)


def rendered(live, keys):
    files = parsed(build(adopting(**keys), yaml.safe_dump(live)))
    return next(each for each in files.values() if each["kind"] == live["kind"])


def has_pods(live):
    return live["kind"] not in {kind for _, kind, _ in WITHOUT_PODS.values()}


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_each_object_with_pods_is_created_again(placement, cluster, saved):
    create_namespace(cluster, placement)
    objects = [rendered(live, PLACEMENTS[placement]) for live in saved if has_pods(live)]
    for each in objects:
        each["metadata"]["namespace"] = placement
    text = yaml.safe_dump_all(objects)
    created = list(
        yaml.safe_load_all(
            cluster.kubectl("create", "-f-", "-oyaml", "--dry-run=server", stdin=text)
        )
    )
    assert len(created) == len(objects) == len(WITH_PODS) + 8
    for each in (each for each in created if each["kind"] in ("Job", "Pod")):
        assert each["metadata"].keys().isdisjoint(["ownerReferences", "finalizers"])
        assert "nodeName" not in each["spec"] or placement in ("unplaced", "other-classes")


def test_what_is_not_replaced_still_applies_over_the_live_object(cluster, saved):
    names = {"service", "claim", "budget", "deployment", "statefulset", "cronjob", "bound"}
    found = {live["metadata"]["name"]: live for live in saved}
    objects = {name: rendered(found[name], {}) for name in names}
    assert all(objects[name]["spec"] == found[name]["spec"] for name in names)
    answer = cluster.apply(objects.values(), "--dry-run=server", "--force-conflicts")
    assert answer.count("serverside-applied") == len(names)
