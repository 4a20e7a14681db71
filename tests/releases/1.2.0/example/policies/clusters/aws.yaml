# An autoscaled cluster. fleetgen knows the instance types, and renders the NodePools that launch them.
poolProfiles:
  aws-gpu: {nodes: {max: 4}, taints: ["nvidia.com/gpu:NoSchedule"]}

clusters:
  aws:
    provider: karpenter-aws
    karpenter: {nodeClass: default}
    arc: {prefix: aws-}  # so workflows ask for aws-compile
    defaults:  # keeps a node from being replaced in the middle of a job
      pod: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}
    pools:
      cpu: {instanceTypes: [c7i.4xlarge, c7i.8xlarge], nodes: {max: 10}, spot: first}
      l4: {extends: [aws-gpu], instanceTypes: [g6.12xlarge]}
      a10g: {extends: [aws-gpu], instanceTypes: [g5.12xlarge]}

runners:
  compile:
    description: Uses GPU nodes that are running anyway, and never launches one.
    clusters: [aws]
    max: 40
    resources: {requests: {cpu: 7, memory: 12Gi}}
    borrowGpuNodes: {preemptible: true}

  cuda:
    clusters: [aws]
    max: 8
    resourcesPerGpu: {requests: {cpu: 11, memory: 40Gi}}
    variants:  # cuda-l4 and cuda-a10g
    - {l4: {gpu: {types: [l4]}}, a10g: {gpu: {types: [a10g]}}}
