# yaml-language-server: $schema=fleet.schema.json
# Edit this file, run `make render`, and commit both it and rendered/.
# `fleetgen import` writes it for you from existing values files and `kubectl get nodes -o json`.
apiVersion: fleetgen/v1
kind: Fleet
output: rendered

arc:
  url: https://github.com/my-org
  secret: github-app  # the name of a Secret that you create outside git
  version: 0.14.2
  namespace: arc-runners
  controller: {install: true, namespace: arc-systems, serviceAccount: arc-gha-rs-controller}

clusters:
  main:
    provider: generic  # or gke, eks, eks-auto, karpenter-aws, aks, oke
    kubernetes: "1.34"
    devicePlugin: {install: helm, version: 0.20.0, namespace: nvidia-device-plugin}
    # For Argo CD. With the patch (Argo CD 3.2 or later), a failing sync retries with the newest commit:
    # gitops:
    #   tool: argocd
    #   repo: https://github.com/my-org/fleet.git
    #   patch: {spec: {syncPolicy: {retry: {refresh: true}}}}
    # For Flux. With the patch, Flux reverts manual edits and deletions:
    # gitops:
    #   tool: flux
    #   repo: https://github.com/my-org/fleet.git
    #   patch: {spec: {driftDetection: {mode: enabled}}}
    pools:  # describe the nodes that you have
      cpu: {nodes: 3, cpu: 15, memory: 60Gi}
      gpu:
        nodes: 1
        cpu: 47
        memory: 180Gi
        gpus: {type: l4, count: 4}
        taints: ["nvidia.com/gpu:NoSchedule"]

profiles:
  runner:
    image: ghcr.io/actions/actions-runner:latest
    resources: {requests: {cpu: 4, memory: 8Gi}}
    # Without this group, a runner of `mode: kubernetes` cannot write to its work volume.
    pod: {spec: {securityContext: {fsGroup: 123}}}

runners:  # a runner's name is its `runs-on` label
  build:
    extends: [runner]
    max: 12
    borrowGpuNodes: {preemptible: true}
  gpu-test:
    extends: [runner]
    max: 4
    gpu: 1

scenarios:  # `fleetgen simulate` runs these on a real kube-scheduler
  builds-fill-cpu-nodes-first:
    launch: [{build: 9}]
    expect: {build: {pools: {cpu: 9}}}

workflows:
  paths: [.github/workflows]
