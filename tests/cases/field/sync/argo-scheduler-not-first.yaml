# Sync this without `scheduler`, then add it, with an image that cannot start.
# Right: docs/scheduler.md limits "synced before" to Flux and to a first sync, and diff asks for two merges.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    scheduler: {image: "example.com/broken:v1.34.0"}
    pools:
      cpu: {nodes: 2, cpu: 31, memory: 116Gi, labels: {pool: cpu}}
      big: {nodes: 1, cpu: 63, memory: 200Gi}
runners:
  build: {max: 4, preferPools: [cpu]}
