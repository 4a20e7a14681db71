# The custom resources that fleetgen writes. Their pods are checked before they get here.
RunnerDeployment:
  x-keys: apiVersion kind metadata
  properties:
    spec:
      x-keys: ""
      required: [template]
      properties:
        template:
          x-keys: metadata
          properties:
            spec:
              x-keys: >-
                affinity automountServiceAccountToken containers dnsConfig dnsPolicy dockerEnabled
                dockerEnv dockerVolumeMounts dockerdContainerResources enableServiceLinks enterprise
                env envFrom ephemeralContainers githubAPICredentialsFrom group hostAliases image
                imagePullPolicy imagePullSecrets initContainers labels nodeSelector organization
                priorityClassName repository resources runtimeClassName securityContext
                serviceAccountName sidecarContainers terminationGracePeriodSeconds tolerations
                topologySpreadConstraints volumeMounts volumes

HorizontalRunnerAutoscaler:
  x-keys: apiVersion kind metadata
  properties:
    spec:
      x-keys: scaleTargetRef githubAPICredentialsFrom metrics
      required: [scaleTargetRef, minReplicas, maxReplicas]
      properties:
        minReplicas: &count {type: integer, minimum: 0}
        maxReplicas: *count
