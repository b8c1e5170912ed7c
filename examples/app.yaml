apiVersion: codeco.he-codeco.eu/v1alpha1
kind: CodecoApp
metadata:
  name: shop
spec:
  appName: shop
  codecoapp-msspec:
    - serviceName: storefront
      podspec:
        containers:
          - name: web
            image: example.com/shop/storefront:1.4
            ports:
              - {containerPort: 8080, protocol: TCP}
            resources:
              requests: {cpu: 250m, memory: 128Mi}
              limits: {memory: 256Mi}
      serviceChannels:
        - channelName: orders
          otherService: {appName: shop, serviceName: orders, port: 9000}
          advancedChannelSettings: {minBandwidth: 5M, maxDelay: 20m}
    - serviceName: orders
      podspec:
        containers:
          - name: api
            image: example.com/shop/orders:2.0
            ports:
              - {containerPort: 9000, protocol: TCP}
