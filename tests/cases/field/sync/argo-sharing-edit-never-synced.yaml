# Sync this, then change replicas to 8.
# Right: a controller's Application prunes what its chart drops (CRDs apart), or diff names the step.
apiVersion: fleetgen/v1
kind: Fleet
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    devicePlugin: {install: gpu-operator}
    pools:
      cpu: {nodes: 2, cpu: 31, memory: 116Gi}
      l4: {nodes: 1, cpu: 47, memory: 180Gi, gpus: {type: l4, count: 2}, sharing: {strategy: time-slicing, replicas: 4}}
workloads:
  nb: {kind: Deployment, image: example.com/nb:1, gpu: {shared: true}}
