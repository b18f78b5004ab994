apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: toolbooth
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    # With the session id alone, every client that has none would land on one replica.
    nginx.ingress.kubernetes.io/upstream-hash-by: $http_mcp_session_id$remote_addr
spec:
  ingressClassName: nginx
  tls:
    - hosts: [tools.example.com]
      secretName: toolbooth-tls
  rules:
    - host: tools.example.com
      http:
        paths:
          # The probes and the metrics stay inside the cluster.
          - path: /mcp
            pathType: Prefix
            backend:
              service:
                name: toolbooth
                port:
                  name: http
