# What every environment shares. Apply it with one of the overlays; the README has the commands.
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: web
spec:
  image: nginx:1.30
  ports: {http: 8080}
  health: {http: /}
  files:
    /etc/nginx/nginx.conf: {fromFile: web/nginx.conf}
    /www/index.html: {fromFile: web/index.html}
  resources: {cpu: 20m, memory: 64Mi}
  security: {profile: hardened, runAsUser: 101}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: api
spec:
  image: node:24-slim
  command: [node, /app/server.mjs]
  files:
    /app: {fromFile: src, exclude: [.env]}    # your own image would have the code in it
  ports: {http: 8080}
  health: {http: /healthz}
  waitFor: ["db:5432", "queue:6379"]
  config:
    settings:
      TITLE: Guestbook
      PAGE_SIZE: 50
      REDIS_HOST: queue
  secrets:
    session:
      key: {generate: 64}
  envFrom:
    - {configMap: settings}
    - {configMap: db-client}
  env:
    PGPASSWORD: {secret: db-auth/password}
    REDIS_PASSWORD: {secret: queue-auth/password}
    SESSION_KEY: {secret: session/key}
  before:
    migrate:
      command: [node, /app/migrate.mjs]
      timeoutSeconds: 240
  resources: {cpu: 50m, memory: 128Mi}
  security: hardened
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: worker
spec:
  extends: api                                # its image, code and settings, and it waits for the migration
  command: [node, /app/worker.mjs]
  resources: {cpu: 20m, memory: 128Mi}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: db
spec:
  image: postgres:17.6
  ports: {postgres: 5432}
  health: {exec: [pg_isready, -h, 127.0.0.1]}
  storage:
    /var/lib/postgresql/data: {size: 1Gi, name: data}
  config:
    db-client:
      PGHOST: db
      PGUSER: postgres
      PGDATABASE: postgres
  secrets:
    db-auth:
      password: {generate: 32}
  env:
    POSTGRES_PASSWORD: {secret: db-auth/password}
    PGDATA: /var/lib/postgresql/data/pgdata   # PostgreSQL must own its directory, and root owns the volume's top
  resources: {cpu: 50m, memory: 256Mi}
  security: {profile: hardened, runAsUser: 999, writable: [/var/run/postgresql]}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: queue
spec:
  image: redis:8.2
  command: [redis-server, --dir, /data, --appendonly, "yes", --requirepass, $(PASSWORD)]
  ports: {redis: 6379}
  storage:
    /data: 1Gi
  secrets:
    queue-auth:
      password: {generate: 32}
  env:
    PASSWORD: {secret: queue-auth/password}
  resources: {cpu: 20m, memory: 64Mi}
  security: {profile: hardened, runAsUser: 999}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: backup
spec:
  extends: db                                 # pg_dump has to be as new as the server
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  command: [sh, /backup.sh]
  files:
    /backup.sh: {fromFile: backup.sh}
  envFrom:
    - {configMap: db-client}
  env:
    PGPASSWORD: {secret: db-auth/password}
  mounts:
    /backups: {claim: backups}
  pod:
    securityContext: {fsGroup: 999}           # lets it write to the claim
  resources: {cpu: 20m, memory: 128Mi}
