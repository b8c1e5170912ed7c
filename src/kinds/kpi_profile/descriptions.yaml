# For `admitd schema`: the fields' descriptions, under the name of the map or list that holds them.
KPIProfile:
  spec: How IDO's planner measures an objective.
  status: Whether the planner could use this profile.
spec:
  type: What sort of quantity it measures.
  minimize: Whether a lower value is better. That is the default for every type, throughput too.
  description: Free text for people.
  query: The query that gives the value. A built-in profile takes its own from the planner's queries file.
  props: Strings. Its endpoint is the URL that the query is sent to.
