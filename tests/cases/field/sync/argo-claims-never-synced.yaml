# Right: each Application has the annotation argocd.argoproj.io/compare-options: ServerSideDiff=true. All three then sync.
apiVersion: fleetgen/v1
kind: Fleet
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    pools:
      cpu: {nodes: 2, cpu: 31, memory: 116Gi}
      l4: {nodes: 1, cpu: 47, memory: 180Gi, gpus: {type: l4, count: 4}, allocator: dra}
workloads:
  serve: {kind: Deployment, image: example.com/server:1, gpu: {allocator: dra}}
