# As its team wrote it. Placement comes from `workloads.ray` in clusters/lab.yaml.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
  namespace: research
spec:
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        containers:
          - name: ray-head
            image: example.com/ray:2.52.0
            resources:
              limits: {cpu: 4, memory: 16Gi}
  workerGroupSpecs:
    - groupName: trainers
      replicas: 4
      template: &worker
        spec:
          containers:
            - name: ray-worker
              image: example.com/ray:2.52.0-gpu
              resources:
                limits: {cpu: 8, memory: 32Gi}
    - groupName: scorers
      replicas: 1
      template: *worker
