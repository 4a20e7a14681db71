# Right: "before the merge, configure your own plugin on these nodes, and turn the gate on".
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  east:
    provider: karpenter-aws
    karpenter: {}
    devicePlugin: {install: none}
    pools:
      cpu: {instanceTypes: [c7i.8xlarge], nodes: {max: 4}}
      l4: {instanceTypes: [g6.8xlarge], nodes: {max: 4}, taints: ["nvidia.com/gpu:NoSchedule"]}
runners:
  build: {max: 4}
