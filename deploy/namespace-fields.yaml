# Lets an overlay's `namespace` reach the one reference that kustomize does not know.
namespace:
- kind: FlowSchema
  path: spec/rules/subjects/serviceAccount/namespace
