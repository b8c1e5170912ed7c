# Apply this to the Karmada API server, after setting url and caBundle (docs/integrations.md).
apiVersion: config.karmada.io/v1alpha1
kind: ResourceInterpreterWebhookConfiguration
metadata:
  name: admitd
webhooks:
- name: health.admitd.internal
  interpreterContextVersions: [v1alpha1]
  # Karmada applies no default, and the call blocks one of its status workers.
  timeoutSeconds: 3
  clientConfig:
    url: https://admitd.admitd-system.svc/interpret
    # caBundle: the ca.crt of the Secret admitd-tls, in base64 as it is stored
  rules:
  # Never "*": an error for another operation would stop Karmada's work on the object.
  # SPDs are left out, since failover would move the SPD and not its workload.
  - operations: [InterpretHealth]
    apiGroups: [codeco.he-codeco.eu]
    apiVersions: [v1alpha1]
    kinds: [CodecoApp]
