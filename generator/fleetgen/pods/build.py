"""Every pod of an entry, before placement."""

from fleetgen.core.data import Json
from fleetgen.core.source import Node
from fleetgen.pods.pod import Pod, Role
from fleetgen.pods.runner import runner_pods
from fleetgen.policy.document import Entry
from fleetgen.policy.entries import RunnerSpec

Pods = dict[Role, Pod]


def build_pods(entry: Entry) -> Pods:
    spec = entry.spec
    if isinstance(spec, RunnerSpec):
        return {pod.role: pod for pod in runner_pods(entry, spec)}
    pod: Json = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main"}]}}
    selected = None
    if spec.kind == "Deployment":
        del pod["spec"]["restartPolicy"]
        pod = {"metadata": {}} | pod
        selected = Node.of({"metadata": {"labels": deployment_selector(entry)}}, spec.at())
    return {Role.WORKLOAD: Pod.build(Role.WORKLOAD, Node.of(pod, spec.at()), spec.pod, selected)}


def deployment_selector(entry: Entry) -> dict[str, str]:
    return {"fleetgen/workload": entry.name}
