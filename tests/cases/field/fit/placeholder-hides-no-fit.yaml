# Run: fleetgen fit placeholder-hides-no-fit.yaml --nodes nodes.yaml
# Right: no-fit for its CPU, which does not depend on the placeholder.
apiVersion: v1
kind: Pod
metadata: {name: p}
spec:
  nodeSelector: {team: "${TEAM}"}
  containers: [{name: a, image: a, resources: {requests: {cpu: 9999}}}]
