# ARC's charts, and the custom resources of its legacy runners. render/schema.py explains the `x-` keys.
gha-runner-scale-set:
  x-version: 0.14.2
  x-covers-older: true
  x-keys: template listenerTemplate listenerConfig nameOverride
  x-misplaced:
    affinity: &in-pod move it under the runner's `pod.spec`
    nodeSelector: *in-pod
    tolerations: *in-pod
    runtimeClassName: *in-pod
    resources: move it up, to the runner's `resources`
    runnerLabels: use the runner's `runsOn`
    maxRunner: use the runner's `max`
    minRunner: use the runner's `min`
  properties:
    githubConfigUrl: &text {type: string}
    githubConfigSecret: *text
    controllerServiceAccount: {x-keys: name namespace, required: [name, namespace]}
    runnerScaleSetName: {type: string, maxLength: 45}
    runnerGroup: *text
    scaleSetLabels: {type: array, items: {type: string, minLength: 1, maxLength: 255}}
    minRunners: &count {type: integer, minimum: 0}
    maxRunners: *count
    containerMode:
      x-keys: kubernetesModeWorkVolumeClaim kubernetesModeAdditionalRoleRules
      properties: {type: {enum: [kubernetes, kubernetes-novolume]}}
    proxy:
      x-keys: ""
      properties:
        http: &proxy {x-keys: url credentialSecretRef}
        https: *proxy
        noProxy: {type: array}
    githubServerTLS:
      x-keys: runnerMountPath
      properties:
        certificateFrom:
          x-keys: ""
          required: [configMapKeyRef]
          properties: {configMapKeyRef: {x-keys: name key, required: [name, key]}}
    keyVault: {x-keys: type proxy azureKeyVault}
    listenerMetrics: {x-keys: counters gauges histograms}
    labels:
      type: object
      propertyNames: {pattern: '^([a-z0-9.-]+/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$'}
      additionalProperties: {pattern: '^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$'}
    annotations: {type: object}
    resourceMeta:
      x-keys: >-
        autoscalingRunnerSet autoscalingListener listenerServiceAccount listenerRole
        listenerRoleBinding listenerConfigSecret ephemeralRunnerSet ephemeralRunner
        ephemeralRunnerConfigSecret githubConfigSecret kubernetesModeRole kubernetesModeRoleBinding
        kubernetesModeServiceAccount managerRole managerRoleBinding noPermissionServiceAccount

gha-runner-scale-set-controller:
  x-version: 0.14.2
  x-keys: >-
    labels replicaCount imagePullSecrets nameOverride fullnameOverride env podAnnotations podLabels
    podSecurityContext securityContext resources nodeSelector affinity topologySpreadConstraints
    volumes volumeMounts priorityClassName metrics pprof namespaceOverride
  properties:
    image: {x-keys: repository pullPolicy tag}
    serviceAccount: {x-keys: create annotations name}
    tolerations:
      type: [array, "null"]
      items: {x-keys: key operator value effect tolerationSeconds}
    flags:
      x-keys: >-
        logLevel logFormat watchSingleNamespace runnerMaxConcurrentReconciles updateStrategy
        excludeLabelPropagationPrefixes k8sClientRateLimiterQPS k8sClientRateLimiterBurst
        rateLimiter healthProbeBindAddress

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
        minReplicas: *count
        maxReplicas: *count
