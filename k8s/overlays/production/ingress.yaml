apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: toolbooth
  annotations:
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    # A session's answers, cancellations and subscriptions need the replica that holds its stream.
    # With the session id alone, every client that has none would land on one replica. If a client's
    # address can change within a session, put this in the controller's http-snippet and hash on $mcp:
    #   map $http_mcp_session_id $mcp { "" $request_id; default $http_mcp_session_id; }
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
            backend: &toolbooth
              service:
                name: toolbooth
                port:
                  name: http
          - path: /ws
            pathType: Prefix
            backend: *toolbooth
          # Also a prefix. Some versions of ingress-nginx refuse a dot in a path of the type Prefix.
          - path: /.well-known/oauth-protected-resource
            pathType: ImplementationSpecific
            backend: *toolbooth
