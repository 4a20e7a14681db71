apiVersion: example.com/v1
kind: Trainer
metadata: {name: unknown}
spec:
  workers:
    - replicas: 2
      pod: {spec: {containers: [{name: app, image: "example.com/app:1"}]}}
