# What an admin could write in place of a webhook. It fills in avgServiceFailure, and carries it over by the pod's name.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: service-failure
spec:
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: policy}
    resourceRules:
    - operations: [UPDATE]
      apiGroups: [codeco.he-codeco.eu]
      apiVersions: [v1alpha1]
      resources: [codecoapps/status]
  variables:
  - name: stored
    expression: >-
      dyn(oldObject).?status.?appMetrics.?serviceMetrics.orValue([])
      .transformMapEntry(index, entry, has(entry.podName) && has(entry.avgServiceFailure), {entry.podName: entry.avgServiceFailure})
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        dyn(object).?status.?appMetrics.?serviceMetrics.orValue([]).transformList(index, entry, !has(entry.avgServiceFailure), JSONPatch{
          op: "add",
          path: "/status/appMetrics/serviceMetrics/" + string(index) + "/avgServiceFailure",
          value: variables.stored[?entry.?podName.orValue("")].orValue("0")
        })
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: service-failure
spec:
  policyName: service-failure
