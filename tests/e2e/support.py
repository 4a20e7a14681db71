"""Drives a throwaway control plane. Nodes are written out here, not taken from fleetgen's model."""

import copy
import itertools
import json
import subprocess
from pathlib import Path

import yaml

from fleetgen.commands.simulate.settling import settle


class Cluster:
    def __init__(self, plane, programs):
        self.plane = plane
        self.api = plane.api
        self._programs = programs
        self._serial = itertools.count()

    def run(self, program, *arguments, stdin=None):
        environment = {
            "HOME": str(self.plane.kubeconfig.parent),
            "KUBECONFIG": str(self.plane.kubeconfig),
        }
        command = [self._programs[program], *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout

    def kubectl(self, *arguments, stdin=None):
        return self.run("kubectl", *arguments, stdin=stdin)

    def apply(self, objects, *options):
        """Strictly: an unknown field is an error."""
        # kubectl would validate a List itself, without the defaults of a CRD.
        listed = "\n".join(map(json.dumps, objects))
        return self.kubectl(
            "apply", "--server-side", "--validate=strict", "-f-", *options, stdin=listed
        )

    def ensure_namespaces(self, objects):
        names = {each["metadata"].get("namespace", "default") for each in objects}
        self.apply(
            [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": n}} for n in names]
        )

    def add_node(self, name, allocatable, labels=None, taints=(), images=()):
        amounts = {"pods": "110"} | allocatable
        self.api.create(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {
                    "name": name,
                    "labels": {"kubernetes.io/hostname": name} | (labels or {}),
                },
                "spec": {"taints": list(taints)},
                "status": {"capacity": amounts, "allocatable": amounts, "images": list(images)},
            }
        )

    def create(self, template, count=1, namespace="default"):
        names = [f"pod-{next(self._serial)}" for _ in range(count)]
        for name in names:
            self.api.create(as_pod(template, name, namespace))
        return names

    def nodes_by_pod(self, may_retry=False):
        settle(self.plane, may_retry)
        return {
            p["metadata"]["name"]: p["spec"].get("nodeName") for p in self.api.items("/api/v1/pods")
        }

    def launch(self, template, count=1, may_retry=False):
        """The node of each new pod, or None."""
        names = self.create(template, count)
        nodes = self.nodes_by_pod(may_retry)
        return [nodes[name] for name in names]


def as_pod(template, name, namespace="default"):
    metadata = template.get("metadata", {}) | {"name": name, "namespace": namespace}
    spec = template["spec"] | {
        "serviceAccountName": template["spec"].get("serviceAccountName") or "default"
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def runner_pods(files):
    """Each scale set's pods, completed with what the chart, the controller and the hooks add."""
    for path, data in files.items():
        if "/values/runners/" in path and "template" in data:
            runner = copy.deepcopy(data["template"])
            if claim := data.get("containerMode", {}).get("kubernetesModeWorkVolumeClaim"):
                work = {"name": "work", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}
                runner["spec"]["volumes"].append(work)
            yield runner
            if listener := copy.deepcopy(data.get("listenerTemplate")):
                listener["spec"]["containers"][0]["image"] = "listener"
                yield listener
        elif path.endswith("-job-template.yaml"):
            job = yaml.safe_load(data["data"]["job-pod.yaml"])
            job["spec"]["containers"][0] |= {"name": "job", "image": "job"}
            yield job


def children_of(pid):
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
    return [child for child, fields in stats.items() if int(fields[1]) == pid]
