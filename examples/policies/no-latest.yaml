# Every image needs a digest, or a tag other than latest. One with neither means latest.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: codecoapp-no-latest
spec:
  matchConstraints:
    resourceRules:
      - operations: [CREATE, UPDATE]
        apiGroups: [codeco.he-codeco.eu]
        apiVersions: [v1alpha1]
        resources: [codecoapps]
  matchConditions:
    # A stored app that breaks the rule can still be labelled, repaired and deleted.
    - name: spec-is-new-or-changed
      expression: oldObject == null || object.?spec != oldObject.?spec
  variables:
    # Its key has a dash, so it is looked up without the schema's types.
    - name: services
      expression: dyn(object).?spec[?"codecoapp-msspec"].orValue([])
    - name: faulty
      expression: >-
        variables.services.filter(service,
        (service.?podspec.?containers.orValue([]) + service.?podspec.?initContainers.orValue([])).exists(container,
        !container.?image.orValue("").matches("@|:[^/]+$") || container.image.endsWith(":latest")))
  validations:
    - expression: size(variables.faulty) == 0
      messageExpression: >-
        "the service " + string(variables.faulty[0].serviceName) + " has an image with no fixed tag or digest"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: codecoapp-no-latest
spec:
  policyName: codecoapp-no-latest
  validationActions: [Deny]
