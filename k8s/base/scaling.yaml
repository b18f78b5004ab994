apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolbooth
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: toolbooth
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: toolbooth
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: toolbooth
  minReplicas: 2
  maxReplicas: 6
  metrics:
    # Half of the CPU limit. A share of the small request would add replicas at a trickle.
    - type: ContainerResource
      containerResource:
        container: toolbooth
        name: cpu
        target:
          type: AverageValue
          averageValue: 500m
