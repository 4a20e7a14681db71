# Right: the text has the GPU budget too, and both formats list the findings that the change adds (here fragmented-gpus on train).
apiVersion: fleetgen/v1
kind: Fleet
clusters:
  prod:
    provider: gke
    defaults: {image: "example.com/m:1"}
    pools:
      a100: {nodes: 2, cpu: 47, memory: 650Gi, gpus: {type: a100-80gb, count: 4}}
      h100: {nodes: 2, cpu: 207, memory: 1790Gi, gpus: {type: h100-80gb, count: 8}}
workloads:
  chat: {kind: Deployment, replicas: 6, gpu: {prefer: [a100-80gb, h100-80gb]}}
  train: {replicas: 2, gpu: {count: 8, types: [h100-80gb]}, ignore: {small-shm: not the point}}
