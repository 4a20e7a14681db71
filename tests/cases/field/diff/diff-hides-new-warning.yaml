# Right: the comment lists the findings that the change adds; the fix is `tolerate: [fleet=l4]`.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  east:
    provider: karpenter-aws
    karpenter: {}
    pools:
      cpu: {instanceTypes: [c7i.8xlarge], nodes: {max: 4}}
      l4:
        instanceTypes: [g6.8xlarge]
        nodes: {max: 4}
        taints: ["nvidia.com/gpu:NoSchedule", "fleet=l4:NoSchedule"]
runners:
  build: {max: 8}
  test: {max: 4, gpu: 1, tolerate: [fleet=l4]}
