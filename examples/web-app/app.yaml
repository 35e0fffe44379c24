# Miniflux, a feed reader, run as an API, a worker, a nightly job and a database. Deploy it with an overlay:
#
#   export ADMIN_PASSWORD=... REGISTRY_USER=... REGISTRY_TOKEN=...
#   kubectl app apply feeds -n staging -f app.yaml -f overlays/staging.yaml
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: db
spec:
  image: postgres:17.6
  ports: {postgres: 5432}
  health: {exec: [pg_isready, -h, 127.0.0.1, -U, miniflux]}
  storage:
    /var/lib/postgresql/data: {size: 5Gi, name: data}
  secrets:
    db-auth:
      password: {generate: 32}
  env:
    POSTGRES_USER: miniflux
    POSTGRES_PASSWORD: {secret: db-auth/password}
    PGDATA: /var/lib/postgresql/data/pgdata   # PostgreSQL must own its directory, and root owns the volume's top
  resources: {cpu: 250m, memory: 512Mi}
  security: {profile: hardened, runAsUser: 999, writable: [/var/run/postgresql]}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: api
spec:
  image: ghcr.io/miniflux/miniflux:2.2.13
  registry:                                   # for the day this is your own, private image
    username: {fromEnv: REGISTRY_USER}
    password: {fromEnv: REGISTRY_TOKEN}
  ports:
    http: {port: 8080, servicePort: 80}
  health: {http: /healthcheck, live: {tcp: http}}
  waitFor: ["db:5432"]
  secrets:
    admin:
      password: {fromEnv: ADMIN_PASSWORD}
  env:
    DB_PASSWORD: {secret: db-auth/password}
    DATABASE_URL: postgres://miniflux:$(DB_PASSWORD)@db/miniflux?sslmode=disable
    LISTEN_ADDR: 0.0.0.0:8080
    LOG_FORMAT: json
    DISABLE_SCHEDULER_SERVICE: 1
    CREATE_ADMIN: 1
    ADMIN_USERNAME: admin
    ADMIN_PASSWORD: {secret: admin/password}
  before:
    migrate:
      command: [miniflux, -migrate]
  resources: {cpu: 100m, memory: 128Mi}
  security: hardened
  expose:
    host: feeds.example.com
    tls: true
    annotations: {cert-manager.io/cluster-issuer: letsencrypt}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: worker
spec:
  extends: api                                # its image, login and settings, and it waits for the migration
  env:
    DISABLE_HTTP_SERVICE: 1
    DISABLE_SCHEDULER_SERVICE: 0
    CREATE_ADMIN: 0
  resources: {cpu: 100m, memory: 256Mi}
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: cleanup
spec:
  extends: api
  command: [miniflux, -run-cleanup-tasks]
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  resources: {cpu: 50m, memory: 128Mi}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: db
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: db}}
  ingress:
    - from: [{podSelector: {matchLabels: {app.kubernetes.io/instance: feeds}}}]
      ports: [{port: postgres}]
