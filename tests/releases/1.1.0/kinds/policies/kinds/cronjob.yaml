apiVersion: batch/v1
kind: CronJob
metadata: {name: cronjob}
spec:
  schedule: 0 3 * * *
  jobTemplate:
    spec:
      parallelism: 2
      template: {spec: {restartPolicy: Never, containers: [{name: app, image: "example.com/app:1"}]}}
