# For `admitd schema`: the fields' descriptions, under the name of the map or list that holds them.
Intent:
  spec: Objectives that IDO's planner should keep one workload to.
spec:
  active: With false, the planner plans but does not act.
  priority: The weight of this intent in the cost of the planner's actions.
  targetRef: The workload.
  objectives: One to five measurable aims.
targetRef:
  kind: The workload's kind.
  name: The workload, as namespace/name.
objectives:
  name: A name for the planner's log.
  measuredBy: The KPIProfile that measures it, as namespace/name.
  value: The value to reach, in that profile's unit.
  tolerance: The deviation that is acceptable.
