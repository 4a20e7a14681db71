# Right: only the first.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  east:
    provider: karpenter-aws
    karpenter: {}
    pools:
      cpu: {instanceTypes: [c7i.8xlarge], nodes: {max: 4}}
      l4: {instanceTypes: [g6.8xlarge], nodes: {max: 4}, taints: ["nvidia.com/gpu:NoSchedule"]}
runners:
  build: {max: 4}
