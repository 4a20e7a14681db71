# Sync this without `values`, merge it as it is, then merge a revert together with a runner edit.
# Right: the docs say so and name the way out, or the stage stops waiting when a new commit comes.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  c:
    gitops: {tool: flux, repo: "https://github.com/example/fleet.git"}
    devicePlugin: {install: gpu-operator, values: {operator: {repository: example.com/broken}}}
    pools:
      cpu: {nodes: 2, cpu: 31, memory: 116Gi}
      l4: {nodes: 1, cpu: 47, memory: 180Gi, gpus: {type: l4, count: 2}}
runners:
  build: {max: 4}
  gpu: {max: 2, gpu: 1}
