# Adds avgServiceFailure to the CodecoApp CRD, for clusters that run admitd with codecoApp.crdHook off.
# List this folder under `components` in the kustomization that installs CODECO's ACM.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- path: patch.yaml
  target:
    kind: CustomResourceDefinition
    name: codecoapps.codeco.he-codeco.eu
