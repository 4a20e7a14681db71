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

# These take `gitops.patch`, and Argo CD's CRD accepts almost anything.
Application:
  x-keys: apiVersion kind
  properties:
    metadata: &metadata {x-keys: name namespace labels annotations finalizers}
    spec:
      x-keys: source sources ignoreDifferences info revisionHistoryLimit sourceHydrator
      required: [project, destination]
      properties:
        project: {type: string}
        destination: {x-keys: server name namespace}
        syncPolicy:
          x-keys: retry managedNamespaceMetadata
          properties:
            automated: {x-keys: enabled prune selfHeal allowEmpty}
            syncOptions: {type: array, items: {type: string}}

HelmRelease:
  x-keys: apiVersion kind
  properties:
    metadata: *metadata
    spec:
      x-keys: >-
        chart chartRef commonMetadata dependsOn driftDetection healthCheckExprs install kubeConfig
        maxHistory persistentClient postRenderers releaseName rollback serviceAccountName
        storageNamespace suspend targetNamespace test uninstall upgrade values valuesFrom waitStrategy
      required: [interval]
      properties:
        interval: &duration {type: string, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
        timeout: *duration

Kustomization:
  properties:
    spec:
      x-keys: retryInterval wait timeout dependsOn
      required: [interval, sourceRef, path, prune]
      properties: {interval: *duration, sourceRef: {}, path: {type: string}, prune: {type: boolean}}

GitRepository:
  properties:
    spec: {x-keys: interval url ref secretRef, required: [interval, url]}

# These take `gitops.chartSource`.
HelmRepository:
  properties:
    metadata: *metadata
    spec:
      x-keys: accessFrom
      properties:
        <<: &chart-source
          interval: *duration
          timeout: {type: string, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m))+$'}
          secretRef: &reference {x-keys: "", required: [name], properties: {name: {type: string}}}
          certSecretRef: *reference
          provider: {enum: [generic, aws, azure, gcp]}
          insecure: &switch {type: boolean}
          suspend: *switch
        url: {pattern: "^https?://"}
        passCredentials: *switch

OCIRepository:
  properties:
    metadata: *metadata
    spec:
      x-keys: ref layerSelector verify ignore serviceAccountName
      properties:
        <<: *chart-source
        url: {pattern: "^oci://"}
        proxySecretRef: *reference

# These take a pool's `nodePool`.
NodePool:
  x-keys: apiVersion kind
  x-misplaced:
    template: move it under `spec`
    disruption: move it under `spec`
    limits: move it under `spec`
    weight: move it under `spec`
  required: [spec]
  properties:
    metadata:
      x-keys: name
      properties:
        labels: &texts {type: object, additionalProperties: {type: string}}
        annotations: *texts
    spec:
      x-keys: ""
      x-misplaced:
        replicas: write a static NodePool yourself, and set `nodePool` to false
        requirements: move it under `spec.template.spec`
        expireAfter: move it under `spec.template.spec`
      required: [template]
      properties:
        weight: {type: integer, minimum: 1, maximum: 100}
        limits: {type: object}
        disruption:
          x-keys: ""
          required: [consolidateAfter]
          properties:
            consolidateAfter: &text {type: string}
            consolidationPolicy: {enum: [WhenEmpty, WhenEmptyOrUnderutilized, Balanced]}
            budgets:
              type: array
              maxItems: 50
              items:
                x-keys: ""
                required: [nodes]
                dependentRequired: {schedule: [duration], duration: [schedule]}
                properties:
                  nodes: {type: string, pattern: "^((100|[0-9]{1,2})%|[0-9]+)$"}
                  schedule: *text
                  duration: {type: string, pattern: "^(([0-9]+[hm])|([0-9]+h[0-9]+m))(0s)?$"}
                  reasons: {type: array, items: {enum: [Empty, Underutilized, Drifted]}}
        template:
          x-keys: ""
          required: [spec]
          properties:
            metadata:
              x-keys: ""
              properties: {labels: {type: object, maxProperties: 100}, annotations: *texts}
            spec:
              x-keys: ""
              required: [nodeClassRef, requirements]
              properties:
                expireAfter: *text
                terminationGracePeriod: *text
                nodeClassRef:
                  x-keys: ""
                  required: [group, kind, name]
                  properties: {group: &word {type: string, minLength: 1}, kind: *word, name: *word}
                taints: &taints
                  type: array
                  items:
                    x-keys: ""
                    required: [key, effect]
                    properties:
                      key: *word
                      value: *word
                      effect: {enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                startupTaints: *taints
                requirements:
                  type: array
                  maxItems: 100
                  items:
                    x-keys: ""
                    required: [key, operator]
                    properties:
                      key: *word
                      operator: {enum: [In, NotIn, Exists, DoesNotExist, Gt, Lt, Gte, Lte]}
                      values: {type: array, items: *text}
                      minValues: {type: integer, minimum: 1, maximum: 50}

NodeOverlay:
  x-keys: apiVersion kind metadata
  properties:
    spec: {x-keys: requirements capacity}
