# The keys that each chart reads. None of them has a schema of its own, so others vanish silently.
# `x-keys` names keys that take any value, and closes the map to all that are not named.
# `x-version` is the newest version whose keys were all read; with `x-covers-older`, no older one has others.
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
    image: &image {x-keys: repository pullPolicy tag}
    serviceAccount: {x-keys: create annotations name}
    tolerations: &tolerations
      type: [array, "null"]
      items: {x-keys: key operator value effect tolerationSeconds}
    flags:
      x-keys: >-
        logLevel logFormat watchSingleNamespace runnerMaxConcurrentReconciles updateStrategy
        excludeLabelPropagationPrefixes k8sClientRateLimiterQPS k8sClientRateLimiterBurst
        rateLimiter healthProbeBindAddress

nvidia-device-plugin:
  x-version: 0.20.0
  x-keys: >-
    compatWithCPUManager migStrategy failOnInitError deviceListStrategy deviceIDStrategy
    nvidiaDriverRoot nvidiaDevRoot gdrcopyEnabled gdsEnabled mofedEnabled deviceDiscoveryStrategy
    nameOverride fullnameOverride selectorLabelsOverride allowDefaultNamespace imagePullSecrets
    updateStrategy podAnnotations podSecurityContext securityContext resources nodeSelector affinity
    priorityClassName runtimeClassName nfd cdi noTimestamp sleepInterval
  properties:
    image: *image
    tolerations: *tolerations
    config:
      x-keys: default
      properties: {map: &config-texts {type: object, additionalProperties: *text}}
    devicePlugin: {x-keys: enabled enableHostNetwork}
    gfd:
      x-keys: enabled nameOverride namespaceOverride securityContext enableHostNetwork
      x-misplaced: {noTimestamp: &top-level move it to the top level, sleepInterval: *top-level}
    mps: {x-keys: root enableHostPID enableHostNetwork}

gpu-operator:
  x-version: v26.7.0
  x-keys: >-
    platform nfd psa cdi sandboxWorkloads hostPaths validator operator driver toolkit dcgm
    dcgmExporter migManager nodeStatusExporter gds gdrcopy vgpuManager vgpuDeviceManager vfioManager
    kataManager sandboxDevicePlugin kataSandboxDevicePlugin ccManager clusterPolicy gpuCluster
    draDriver extraObjects node-feature-discovery nameOverride fullnameOverride
  x-misplaced:
    tolerations: move it under `daemonsets`
  properties:
    mig: {x-keys: "", properties: {strategy: {enum: [none, single, mixed]}}}
    daemonsets:
      x-keys: labels annotations priorityClassName updateStrategy rollingUpdate podSecurityContext
      properties: {tolerations: *tolerations}
    gfd:
      x-keys: >-
        enabled repository image version imagePullPolicy imagePullSecrets args env resources
        hostNetwork
    devicePlugin:
      x-keys: >-
        enabled repository image version imagePullPolicy imagePullSecrets args env resources mps
        hostNetwork
      properties:
        config: {x-keys: create name default, properties: {data: *config-texts}}

dra-driver-nvidia-gpu:
  x-version: 0.4.0
  x-keys: >-
    nvidiaDriverRoot nvidiaCDIHookPath altProcDevices nameOverride fullnameOverride
    namespaceOverride selectorLabelsOverride gpuResourcesEnabledOverride allowDefaultNamespace
    resourceApiVersion imagePullSecrets image serviceAccount resources featureGates logVerbosity
    webhook controller kubeletPlugin maskNvidiaDriverParams nvidiaCtkPath

koordinator:
  x-version: 1.8.0
  x-keys: >-
    crds installation featureGates imageRepositoryHost imagePullSecrets koordlet manager
    webhookConfiguration serviceAccount scheduler descheduler deviceDaemon
