# Merge this, then merge a fix of the Service's port.
# Right: the starter, the examples and the manual set retry.refresh through gitops.patch, and name the Argo CD that it needs.
apiVersion: fleetgen/v1
kind: Fleet
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
workloads:
  web: {manifest: web.manifest.yaml, namespace: web}
