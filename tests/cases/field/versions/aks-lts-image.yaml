apiVersion: fleetgen/v1
kind: Fleet
clusters:
  prod:
    provider: aks
    kubernetes: 1.30.101
    scheduler: {}
    pools:
      cpu: {nodes: 2, cpu: 15, memory: 60Gi}
workloads:
  job: {image: "example.com/a:1", resources: {requests: {cpu: 1, memory: 1Gi}}}
