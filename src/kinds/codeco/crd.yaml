# The fields that CODECO documents, of 2024 and 2026 together. Like ACM's own CRD, it lacks
# avgServiceFailure. The podspec's schema is filled in from podspec/schema.json.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: codecoapps.codeco.he-codeco.eu
spec:
  group: codeco.he-codeco.eu
  scope: Namespaced
  names: {kind: CodecoApp, plural: codecoapps}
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
              properties:
                appName: &text {type: string}
                qosClass: {type: string, enum: [Gold, Silver, BestEffort]}
                securityClass: {type: string, enum: [High, Good, Medium, Low, None]}
                complianceClass: *text
                appEnergyLimit: *text
                appFailureTolerance: *text
                performanceProfile: *text
                codecoapp-msspec:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [serviceName]
                    properties:
                      serviceName: *text
                      nwbandwidth: *text
                      nwlatency: *text
                      podspec: $PODSPEC
                      serviceChannels:
                        type: array
                        items:
                          type: object
                          required: [otherService]
                          properties:
                            channelName: *text
                            serviceClass: *text
                            otherService:
                              type: object
                              properties:
                                appName: *text
                                serviceName: {type: string, pattern: '^[a-z][-a-z0-9]+$'}
                                port: {type: integer}
                            advancedChannelSettings:
                              type: object
                              properties:
                                minBandwidth: &quantity
                                  type: string
                                  pattern: '^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+\.?[0-9]*|\.[0-9]+))?$'
                                bandwidth: *quantity
                                frameSize: *quantity
                                sendInterval: *quantity
                                maxDelay: *text
            status:
              type: object
              properties:
                status: {type: string, enum: [OK, Warning, Error]}
                errorMsg: *text
                appMetrics:
                  type: object
                  properties:
                    numPods: {type: integer}
                    avgAppCpu: *text
                    avgAppMemory: *text
                    serviceMetrics:
                      type: array
                      items:
                        type: object
                        properties:
                          serviceName: *text
                          podName: *text
                          nodeName: *text
                          clusterName: *text
                          avgServiceCpu: *text
                          avgServiceMemory: *text
                nodeMetrics:
                  type: array
                  items:
                    type: object
                    properties:
                      nodeName: *text
                      avgNodeCpu: *text
                      avgNodeMemory: *text
                      avgNodeEnergy: *text
                      avgNodeFailure: *text
