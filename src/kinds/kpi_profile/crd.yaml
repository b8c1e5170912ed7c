# The fields of IDO's KPIProfile, as of its release 0.4.0.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kpiprofiles.ido.intel.com
spec:
  group: ido.intel.com
  scope: Namespaced
  names: {kind: KPIProfile, plural: kpiprofiles}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [type]
              properties:
                type: {type: string, enum: [availability, latency, throughput, power]}
                minimize: {type: boolean, default: true}
                description: {type: string}
                query: {type: string}
                props: {type: object, additionalProperties: true}
            status:
              type: object
              properties:
                resolved: {type: boolean}
                reason: {type: string}
