# In: from this namespace, and from those labelled toolbooth-client=true. Out: nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: toolbooth
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: toolbooth
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              toolbooth-client: "true"
      ports:
        - port: http
