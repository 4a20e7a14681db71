apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app, version: 0.15.1}
clusters:
  prod:
    pools:
      cpu: {nodes: 2, cpu: 15, memory: 60Gi}
runners:
  build:
    max: 4
    resources: {requests: {cpu: 1, memory: 1Gi}}
    values: {listenerConfig: {scaler: {qps: 50, burst: 100}}}
