# Right: the added item alone, or no line: the next line already names the added file.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  east: {pools: {cpu: {nodes: 4, cpu: 31, memory: 116Gi}}}
runners:
  linux-x86-large:
    mode: kubernetes-novolume
    max: 1
    job: {resources: {requests: {cpu: 1}}}
    variants: [{a: {}, b: {}, c: {}, d: {}, e: {}, f: {}}]
