# Sync this, then set arc.controller.install: false (Flux), or arc.controller.release: arc2 (Argo CD).
# Right: diff and docs name the object to delete, c.controller.arc, and say what deleting it does.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  c:
    gitops: {tool: flux, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
runners:
  build: {max: 2}
