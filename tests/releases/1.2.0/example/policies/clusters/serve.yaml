# Inference under the standalone plugin: MPS, per-GPU replicas, Koordinator fractions, DRA, and AMD.
clusters:
  serve:
    provider: eks
    gpuRuntimeClass: nvidia
    defaults:
      namespace: models
      kind: Deployment
      image: example.com/server:2.0
      resources: {requests: {cpu: 2, memory: 8Gi}}
    devicePlugin:
      # Your own build of NVIDIA/k8s-device-plugin PR 1787; no release has per-GPU counts.
      image: example.com/k8s-device-plugin:pr1787
      perGpuReplicas: true
    koordinator: {admission: true}
    pools:
      mps:
        nodes: 2
        cpu: 15
        memory: 60Gi
        gpus: {type: l40s, count: 1}
        sharing: {strategy: mps, replicas: 4}
      split:
        description: GPU 0 is shared eight ways; the other three stay whole.
        nodes: 1
        cpu: 47
        memory: 180Gi
        gpus: {type: a10g, count: 4}
        sharing:
          strategy: time-slicing
          perGpu: [{gpus: [0], replicas: 8, name: gpu-small}]
      fractions: {nodes: 1, cpu: 95, memory: 1100Gi, gpus: {type: a100-40gb, count: 8}, allocator: koordinator}
      mixed:
        description: Two models in one node, which only DRA can tell apart.
        nodes: 1
        cpu: 63
        memory: 250Gi
        gpus: [{type: v100-32gb, count: 2}, {type: a100-40gb, count: 2}]
        taints: ["nvidia.com/gpu:NoSchedule"]
        allocator: dra
      amd:
        nodes: 1
        cpu: 95
        memory: 1800Gi
        gpus: {type: mi300x, count: 8}
        taints: ["amd.com/gpu:NoSchedule"]

profiles:
  no-spare-gpu:  # an update must stop a pod before it can start one
    clusters: [serve]
    object: {spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}}

workloads:
  embedder: {clusters: [serve], replicas: 8, gpu: {shared: true, memory: 8Gi}}
  reranker: {clusters: [serve], replicas: 4, gpu: {shared: gpu-small}}
  chat: {clusters: [serve], replicas: 6, gpu: {fraction: {core: 50, memory: 16Gi}}}
  large-model:
    extends: [no-spare-gpu]
    replicas: 2
    gpu: {count: 4, types: [mi300x]}
    pod:
      spec:
        containers: [{name: main, volumeMounts: [{name: shm, mountPath: /dev/shm}]}]
        volumes: [{name: shm, emptyDir: {medium: Memory}}]
  a100-first: {extends: [no-spare-gpu], replicas: 3, gpu: {allocator: dra, prefer: [a100-40gb]}}
  one-card-for-all: {clusters: [serve], replicas: 4, gpu: {types: [v100-32gb], sharedClaim: time-slicing}}

scenarios:
  claims-pick-a-model-within-a-node:
    cluster: serve
    launch: [{one-card-for-all: 4}, {a100-first: 3}]
    expect:
      one-card-for-all: {types: {v100-32gb: 4}}
      a100-first: {types: {a100-40gb: 2, v100-32gb: 1}}
