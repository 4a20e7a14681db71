# Right: a line such as 'runner "build" goes from amd64 to arm64'.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  east:
    provider: karpenter-aws
    karpenter: {}
    pools:
      cpu: {instanceTypes: [c7i.8xlarge], nodes: {max: 4}}
runners:
  build: {max: 4, image: "example.com/runner:1"}
