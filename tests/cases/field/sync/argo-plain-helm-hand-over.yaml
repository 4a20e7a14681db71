# helm install the rendered values as release "build", then apply the root, as the tutorial says.
# Right: the first sync takes ownership (a marker that differs, or one sync without ApplyOutOfSyncOnly), and the
#   tutorial's order is tested.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
runners:
  build: {min: 0, max: 4, pod: {spec: {terminationGracePeriodSeconds: 77}}}
