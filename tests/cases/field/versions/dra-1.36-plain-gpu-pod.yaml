apiVersion: fleetgen/v1
kind: Fleet
clusters:
  prod:
    kubernetes: 1.36.3
    pools:
      plugin: {nodes: 1, cpu: 47, memory: 180Gi, gpus: {type: l4, count: 4}, taints: ["nvidia.com/gpu:NoSchedule"]}
      claims: {nodes: 1, cpu: 47, memory: 180Gi, gpus: {type: h100-80gb, count: 4}, taints: ["nvidia.com/gpu:NoSchedule"], allocator: dra}
workloads:
  plain: {kind: Pod, image: "example.com/a:1", gpu: {types: [l4]}, resources: {requests: {cpu: 1, memory: 1Gi}}}
  pinned: {kind: Pod, image: "example.com/a:1", gpu: 1, pools: [plugin], resources: {requests: {cpu: 1, memory: 1Gi}}}
  claimed: {kind: Pod, image: "example.com/a:1", gpu: {types: [h100-80gb]}, resources: {requests: {cpu: 1, memory: 1Gi}}}
