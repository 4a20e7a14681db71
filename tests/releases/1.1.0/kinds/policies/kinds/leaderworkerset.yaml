apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: leaderworkerset}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 3
    leaderTemplate: {spec: {containers: [{name: app, image: "example.com/app:1"}]}}
    workerTemplate: {spec: {containers: [{name: app, image: "example.com/app:1"}]}}
