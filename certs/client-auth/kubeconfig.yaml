# The API server picks the user whose name is the Service that it calls.
apiVersion: v1
kind: Config
users:
- name: admitd.admitd-system.svc
  user:
    client-certificate: /etc/kubernetes/admitd/client.crt
    client-key: /etc/kubernetes/admitd/client.key
