# Run:   fleetgen fit fit-excuses-shell-variable.yaml --nodes nodes.yaml
# Right: the error that `command` must be a list.
apiVersion: apps/v1
kind: Deployment
metadata: {name: big}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: c, image: "x/y:1", resources: {requests: {cpu: 999, memory: 1Gi}}, command: echo $HOME}]}
