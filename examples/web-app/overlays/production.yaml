apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: api
spec:
  autoscale: {min: 3, max: 12, cpu: 70}
  resources: {cpu: 500m, memory: 256Mi}
  env:
    BASE_URL: https://feeds.example.com
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: db
spec:
  storage:
    /var/lib/postgresql/data: {size: 100Gi}
  resources: {cpu: 2, memory: 4Gi}
