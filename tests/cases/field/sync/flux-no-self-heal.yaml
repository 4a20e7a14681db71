# Sync this, then kubectl delete or edit the AutoscalingRunnerSet.
# Right: driftDetection: {mode: enabled} on runner HelmReleases, or the docs say that Flux does not heal.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  c:
    gitops: {tool: flux, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
runners:
  build: {max: 4}
