# The custom resources of Argo CD and Flux. render/schema.py explains the `x-` keys.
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
