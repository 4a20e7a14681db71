# Right: say that west still serves the label (in group west), and keep the threat for the last set.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  east: {defaults: {group: east}, pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}}
  west: {defaults: {group: west}, pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}}
runners:
  build: {max: 4, clusters: [east, west]}
  other: {max: 4, clusters: [east, west]}
