apiVersion: fleetgen/v1
kind: Fleet
clusters:
  prod:
    kubernetes: 1.36.3
    scheduler: {}
    pools:
      cpu: {nodes: 2, cpu: 15, memory: 60Gi}
      plugin: {nodes: 1, cpu: 47, memory: 180Gi, gpus: {type: l4, count: 4}, taints: ["nvidia.com/gpu:NoSchedule"]}
      claims: {nodes: 1, cpu: 47, memory: 180Gi, gpus: {type: l4, count: 4}, taints: ["nvidia.com/gpu:NoSchedule"], allocator: dra}
workloads:
  plain: {kind: Pod, image: "example.com/a:1", gpu: {allocator: device-plugin}, resources: {requests: {cpu: 1, memory: 1Gi}}}
  claimed: {kind: Pod, image: "example.com/a:1", gpu: {allocator: dra}, resources: {requests: {cpu: 1, memory: 1Gi}}}
