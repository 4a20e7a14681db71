apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: volcano}
spec:
  tasks:
    - replicas: 1
      template: {spec: {containers: [{name: app, image: "example.com/app:1"}]}}
    - name: worker
      replicas: 4
      template: {spec: {containers: [{name: app, image: "example.com/app:1"}]}}
