apiVersion: kubectl-app.dev/v1
kind: Workload
metadata: {name: db}
spec:
  image: test.local/postgres:1
  storage: {/var/lib/postgresql/data: 1Gi}
  security: baseline
  secrets:
    db-auth:
      password: {generate: 32}
      signing.key: {generate: rsa}
  env:
    PASSWORD: {secret: db-auth/password}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata: {name: web}
spec:
  image: test.local/web:1
  ports: {http: 8080}
  secrets:
    api:
      token: {fromEnv: API_TOKEN}
      session: {generate: 24}
  env:
    TOKEN: {secret: api/token}
    SESSION: {secret: api/session}
  certificate: {path: /tls, lifetime: 30d, caLifetime: 365d}
  security: hardened
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec:
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      containers: [{name: seed, image: test.local/busybox:1}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: farewell
  annotations: {helm.sh/hook: pre-delete}
