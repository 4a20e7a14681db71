apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: raycluster}
spec:
  headGroupSpec:
    template: {spec: {containers: [{name: ray, image: "example.com/app:1"}]}}
  workerGroupSpecs:
    - groupName: big
      replicas: 1
      numOfHosts: 2
      template: {spec: {containers: [{name: ray, image: "example.com/app:1"}]}}
    - groupName: small
      minReplicas: 3
      template: {spec: {containers: [{name: ray, image: "example.com/app:1"}]}}
