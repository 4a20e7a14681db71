apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: jobset}
spec:
  replicatedJobs:
    - name: driver
      template:
        spec:
          template: {spec: {containers: [{name: app, image: "example.com/app:1"}]}}
    - name: workers
      replicas: 2
      template:
        spec:
          parallelism: 3
          template: {spec: {containers: [{name: app, image: "example.com/app:1"}]}}
