apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: app, version: 0.12.0}
clusters:
  c: {pools: {cpu: {nodes: 2, cpu: 16, memory: 64Gi}}}
runners:
  docker: {max: 2, mode: dind}
  jobs:
    max: 2
    mode: kubernetes
    pod: {spec: {securityContext: {fsGroup: 123}, initContainers: [{name: prepare, image: "example.com/prepare:1"}]}}
