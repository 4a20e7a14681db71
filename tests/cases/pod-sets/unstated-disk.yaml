# Right: renders; explain says that disk was not checked.
apiVersion: fleetgen/v1
kind: Fleet
clusters:
  c:
    pools:
      cpu: {nodes: 2, cpu: 16, memory: 64Gi}
workloads:
  w: {image: "example.com/m:1", resources: {requests: {ephemeral-storage: 50Ti}}}
