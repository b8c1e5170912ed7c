- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/appMetrics/properties/serviceMetrics/items/properties/avgServiceFailure
  value:
    type: string
