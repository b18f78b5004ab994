apiVersion: v1
kind: Service
metadata:
  name: toolbooth
spec:
  selector:
    app.kubernetes.io/name: toolbooth
  ports:
    - name: http
      port: 80
      targetPort: http
