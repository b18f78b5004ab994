apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: toolbooth
labels:
  - pairs:
      app.kubernetes.io/name: toolbooth
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - scaling.yaml
  - network-policy.yaml
# The generated name has a hash of the content, so a changed config rolls the Pods.
configMapGenerator:
  - name: toolbooth
    files:
      - toolbooth.toml
