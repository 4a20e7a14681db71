"""Every pod of an entry, before placement."""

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
    restart = {} if spec.kind == "Deployment" else {"restartPolicy": "Never"}
    defaults = Node.of({"spec": restart | {"containers": [{"name": "main"}]}}, spec.at())
    return {Role.WORKLOAD: Pod.build(Role.WORKLOAD, defaults, spec.pod)}
