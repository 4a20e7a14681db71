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
