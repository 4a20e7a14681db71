# Karpenter, the scheduler, manifests and variants, under each GitOps tool.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}

poolProfiles:
  gpu: {nodes: {max: 4}, taints: ["nvidia.com/gpu:NoSchedule"]}

clusterProfiles:
  aws:
    provider: karpenter-aws
    karpenter: {nodeClass: default, nodePool: {spec: {template: {spec: {expireAfter: 168h}}}}}
    scheduler: {}
    pools:
      cpu: {instanceTypes: [c7i.4xlarge, c7i.8xlarge], nodes: {max: 10}, spot: first}
      l4: {extends: [gpu], instanceTypes: [g6.12xlarge]}
      sliced:
        extends: [gpu]
        instanceTypes: [g5.12xlarge]
        sharing: {strategy: time-slicing, replicas: 4, rename: true}

clusters:
  east:
    extends: [aws]
    arc: {prefix: east-}
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git", destination: east}
  west:
    extends: [aws]
    arc: {prefix: west-}
    gitops: {tool: flux, repo: "https://github.com/example/fleet.git"}
  auto:
    provider: eks-auto
    arc: {prefix: auto-}
    karpenter: {}
    scheduler: {install: false, name: packing}
    pools:
      cpu: {instanceTypes: [m7i.4xlarge], nodes: {max: 4}}
      l4: {extends: [gpu], instanceTypes: [g6.4xlarge]}

runners:
  build:
    clusters: [east, west, auto]
    max: 8
    borrowGpuNodes: {preemptible: true}
    variants:
    - small: {resources: {requests: {cpu: 2, memory: 4Gi}}}
      large: {resources: {requests: {cpu: 8, memory: 16Gi}}}
  cuda:
    clusters: [east, west, auto]
    max: 4
    gpu: {types: [l4]}
    resourcesPerGpu: {requests: {cpu: 8, memory: 32Gi}}

workloads:
  shop: {clusters: [east, west], manifest: manifests/shop.yaml, namespace: shop, gpu: {shared: true}}
  migrate:
    clusters: [east, west]
    namespace: shop
    image: example.com/migrate:1
    sync: true
    pools: [cpu]
    resources: {requests: {cpu: 1, memory: 1Gi}}
