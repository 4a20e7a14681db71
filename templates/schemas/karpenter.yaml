# Karpenter's custom resources. render/schema.py explains the `x-` keys.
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
