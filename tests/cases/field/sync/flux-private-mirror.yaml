# Right: a key for the chart source's Secret, or a patch for chart sources.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app, repository: "oci://mirror.example.com/charts"}
clusters:
  c:
    gitops: {tool: flux, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
runners:
  build: {max: 4}
