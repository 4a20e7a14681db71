apiVersion: v1
kind: Pod
metadata: {name: pod}
spec:
  containers: [{name: app, image: "example.com/app:1"}]
