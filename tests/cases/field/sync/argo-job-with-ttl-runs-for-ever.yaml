# Right: an error for ttlSecondsAfterFinished together with sync: true.
apiVersion: fleetgen/v1
kind: Fleet
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
workloads:
  migrate:
    image: example.com/migrate:1
    sync: true
    object: {spec: {ttlSecondsAfterFinished: 5}}
