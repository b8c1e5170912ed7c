apiVersion: codeco.he-codeco.eu/v1alpha1
kind: CodecoApp
metadata:
  name: billing
spec:
  codecoapp-msspec:
    - serviceName: Invoice_Printer
      podspec:
        volumes:
          - name: templates
        containers:
          - name: printer
            image: example.com/billing/printer:3.1
            volumeMounts:
              - {name: tempaltes, mountPath: /templates}
            resources:
              requests: {memory: 1Gi}
              limits: {memory: 512Mi}
