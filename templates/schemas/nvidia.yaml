# NVIDIA's charts, and the device plugin's config file. render/schema.py explains the `x-` keys.
nvidia-device-plugin:
  x-version: 0.20.0
  x-keys: >-
    compatWithCPUManager migStrategy failOnInitError deviceListStrategy deviceIDStrategy
    nvidiaDriverRoot nvidiaDevRoot gdrcopyEnabled gdsEnabled mofedEnabled deviceDiscoveryStrategy
    nameOverride fullnameOverride selectorLabelsOverride allowDefaultNamespace imagePullSecrets
    updateStrategy podAnnotations podSecurityContext securityContext resources nodeSelector affinity
    priorityClassName runtimeClassName nfd cdi noTimestamp sleepInterval
  properties:
    image: {x-keys: repository pullPolicy tag}
    tolerations: &tolerations
      type: [array, "null"]
      items: {x-keys: key operator value effect tolerationSeconds}
    config:
      x-keys: default
      properties: {map: &config-texts {type: object, additionalProperties: {type: string}}}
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

# The device plugin's config file. The plugin ignores unknown keys without a word.
plugin-config:
  x-keys: imex
  required: [version]
  properties:
    version: {const: v1}
    flags:
      x-keys: nvidiaDriverRoot nvidiaDevRoot
      x-misplaced:
        renameByDefault: use `rename` in a pool's `sharing`
        failRequestsGreaterThanOne: remove it; fleetgen turns it on for every shared pool
      properties:
        migStrategy: {enum: [none, single, mixed]}
        mpsRoot: {type: string}
        failOnInitError: &switch {type: boolean}
        gdrcopyEnabled: *switch
        gdsEnabled: *switch
        mofedEnabled: *switch
        useNodeFeatureAPI: *switch
        deviceDiscoveryStrategy: {enum: [auto, nvml, tegra]}
        gfd: {x-keys: oneshot noTimestamp sleepInterval outputFile machineTypeFile}
        plugin:
          x-keys: cdiAnnotationPrefix nvidiaCTKPath containerDriverRoot
          type: object
          properties:
            passDeviceSpecs: *switch
            deviceIDStrategy: {enum: [uuid, index]}
            sharedDevicesAllocationPolicy: {enum: [distributed, packed]}
            deviceListStrategy:
              if: {type: array}
              then: {items: &list-strategy {enum: [envvar, volume-mounts, cdi-annotations, cdi-cri]}}
              else: *list-strategy
    sharing:
      x-keys: ""
      maxProperties: 1
      properties:
        timeSlicing: &sharing
          x-keys: ""
          required: [resources]
          properties:
            renameByDefault: *switch
            failRequestsGreaterThanOne: *switch
            resources:
              type: array
              minItems: 1
              items:
                x-keys: name rename devices
                required: [name, replicas]
                properties: {replicas: {type: integer, minimum: 2}}
        mps: *sharing
