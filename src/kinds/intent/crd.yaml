# The fields of IDO's Intent, as of its release 0.4.0.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: intents.ido.intel.com
spec:
  group: ido.intel.com
  scope: Namespaced
  names: {kind: Intent, plural: intents}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [targetRef, objectives]
              properties:
                active: {type: boolean, default: true}
                priority: {type: number, minimum: 0.01, maximum: 1, default: 0.01}
                targetRef:
                  type: object
                  required: [name]
                  properties:
                    kind: {type: string, enum: [Deployment, ReplicaSet], default: Deployment}
                    name: {type: string}
                objectives:
                  type: array
                  minItems: 1
                  maxItems: 5
                  items:
                    type: object
                    required: [name, value, measuredBy]
                    properties:
                      name: {type: string}
                      measuredBy: {type: string}
                      value: {type: number}
                      tolerance: {type: number, minimum: 0, default: 0}
