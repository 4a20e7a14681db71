# Sync this, start a job on "old", then remove or rename that runner (or set arc.scaleSets: false).
# Right: runner Applications have resources-finalizer.argocd.argoproj.io/background. ARC then waits for the job.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
runners:
  old: {max: 2}
  stays: {max: 2}
