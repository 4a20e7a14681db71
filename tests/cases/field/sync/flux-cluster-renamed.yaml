# Sync this, rename "old" to "new", suspend the old root and apply the new one, as diff says. Then set max: 7.
# Right: diff says to suspend every old HelmRelease, and only then delete the old Kustomizations.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  old:
    gitops: {tool: flux, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
runners:
  build: {max: 4}
