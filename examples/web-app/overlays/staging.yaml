apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: api
spec:
  env:
    BASE_URL: https://feeds.staging.example.com
    LOG_LEVEL: debug
  expose: {host: feeds.staging.example.com}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: db
spec:
  resources: {cpu: 50m, memory: 256Mi}
