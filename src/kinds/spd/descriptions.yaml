# For `admitd schema`: the fields' descriptions, under the name of the map or list that holds them.
ServiceProfileDescriptor:
  spec: The performance that Katalyst should keep one workload within. Give the SPD its workload's name.
  status: What Katalyst has measured.
spec:
  targetRef: The workload, in the same namespace. It can have only one SPD.
  baselinePercent: The share of the workload's Pods that Katalyst keeps as a baseline for comparison.
  businessIndicator: Bounds on what the application measures, such as RPCLatency.
  systemIndicator: Bounds on what the node measures, such as cpi.
  extendedIndicator: Settings for Katalyst's extensions.
targetRef:
  apiVersion: The workload's group and version. admitd fills in apps/v1 for the built-in kinds.
  kind: The workload's kind, such as Deployment, letter for letter.
  name: The workload's name.
businessIndicator: &indicator
  name: What is measured. Each name may appear once.
  indicators: Its lower bound, its upper bound, or both.
systemIndicator: *indicator
indicators:
  indicatorLevel: LowerBound or UpperBound.
  value: The bound, which must fit a 32-bit float.
extendedIndicator:
  name: The extension's name, which decides what its indicators may hold.
  baselinePercent: The share of Pods that this extension leaves as a baseline.
  indicators: The extension's own settings.
