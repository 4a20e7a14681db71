apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: app}
clusters:
  c: {kubernetes: "1.32", pools: {cpu: {nodes: 2, cpu: 16, memory: 64Gi}}}
runners:
  r: {max: 2, pod: {spec: {resources: {requests: {cpu: 2, memory: 4Gi}}}}}
