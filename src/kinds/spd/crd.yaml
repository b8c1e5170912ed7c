# The fields of Katalyst's SPD from katalyst-core v0.5.38 on.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serviceprofiledescriptors.workload.katalyst.kubewharf.io
spec:
  group: workload.katalyst.kubewharf.io
  scope: Namespaced
  names: {kind: ServiceProfileDescriptor, plural: serviceprofiledescriptors, shortNames: [spd]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [targetRef]
              properties:
                targetRef:
                  type: object
                  required: [kind, name]
                  x-kubernetes-map-type: atomic
                  properties:
                    apiVersion: &text {type: string}
                    kind: *text
                    name: *text
                baselinePercent: &percent {type: integer, format: int32, minimum: 0, maximum: 100}
                businessIndicator: &indicators
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: *text
                      indicators:
                        type: array
                        items:
                          type: object
                          required: [indicatorLevel, value]
                          properties:
                            indicatorLevel: *text
                            value: {type: number}
                systemIndicator: *indicators
                extendedIndicator:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: *text
                      baselinePercent: *percent
                      indicators: {type: object, x-kubernetes-preserve-unknown-fields: true}
            status:
              type: object
              properties:
                businessStatus:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: *text
                      current: {type: number}
                aggMetrics:
                  type: array
                  items:
                    type: object
                    required: [aggregator]
                    properties:
                      aggregator: {type: string, enum: [avg, max, sum]}
                      scope: *text
                      items:
                        type: array
                        items:
                          type: object
                          required: [timestamp, window, containers]
                          properties:
                            annotations: {type: object, additionalProperties: *text}
                            timestamp: {type: string, format: date-time}
                            window: *text
                            containers:
                              type: array
                              items:
                                type: object
                                required: [name, usage]
                                properties:
                                  name: *text
                                  usage:
                                    type: object
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                      pattern: '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$'
