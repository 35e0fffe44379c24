import type { Spec } from "../../plugin/workload/schema/workload.ts";

/** A part of a `spec` for each field. With an `image`, each is a whole Workload named web, in an app that has `api`. */
export const FIELD_EXAMPLES: Record<keyof Spec, string> = {
  image: "image: nginx:1.30",
  command: "command: [httpd, -f, -p, 8080]",
  args: "args: [--log-level, debug]",
  env: `env:
  VERSION: 1.10
  PASSWORD: {secret: db-auth/password}
  DATABASE_URL: postgres://app:$(PASSWORD)@db/app
  POD_IP: {field: status.podIP}
  MEMORY_MB: {resource: limits.memory, divisor: 1Mi}`,
  envFrom: `envFrom:
  - {configMap: settings}
  - {secret: mail, prefix: SMTP_}`,
  resources: "resources: {cpu: 250m, memory: 512Mi, nvidia.com/gpu: 1, limits: {cpu: 2}}",
  type: "type: DaemonSet",
  schedule: 'schedule: "0 3 * * *"',
  timeZone: `schedule: "@daily"
timeZone: Europe/Berlin`,
  replicas: "replicas: 3",
  autoscale: `autoscale: {min: 2, max: 10, cpu: 70}
resources: {cpu: 200m}`,
  strategy: "strategy: {maxSurge: 1, maxUnavailable: 0}",
  ports: `ports:
  http: {port: 8080, servicePort: 80}
  metrics: 9090
  dns: 53/udp`,
  service: `ports: {https: 8443}
service:
  type: LoadBalancer
  loadBalancerSourceRanges: [203.0.113.0/24]`,
  expose: `ports: {http: 8080}
expose:
  host: shop.example.com
  tls: true
  annotations: {cert-manager.io/cluster-issuer: letsencrypt}`,
  health: `ports: {http: 8080}
health: {http: /ready, live: {http: /alive}}`,
  files: `files:
  /etc/app/mode: production
  /etc/app/start.sh: {fromFile: start.sh, mode: 0755}
  /www: {fromFile: public}`,
  mounts: `mounts:
  /uploads: {claim: uploads}
  /etc/keys: {secret: signing-keys}
  /etc/app/flags.json: {configMap: features/flags.json}
  /cache: {emptyDir: {sizeLimit: 1Gi}}`,
  storage: `storage:
  /data: 10Gi
  /wal: {size: 2Gi, class: fast}`,
  config: `config:
  settings: {LOG_LEVEL: info, WORKERS: 4}
envFrom: [{configMap: settings}]`,
  secrets: `secrets:
  web-auth:
    session-key: {generate: 64}
    api-token: {fromEnv: API_TOKEN}
env:
  SESSION_KEY: {secret: web-auth/session-key}`,
  registry: "registry: {username: deploy, password: {fromEnv: REGISTRY_TOKEN}}",
  certificate: `certificate:
  path: /tls
  names: [web.example.com]
  subject: {commonName: web, organizations: [frontends]}`,
  permissions: `permissions:
  - {resources: [configmaps, deployments], verbs: [get, list, watch]}
  - {clusterRole: view}`,
  clusterPermissions: `clusterPermissions:
  - {resources: [nodes], verbs: [list]}
  - {nonResourceURLs: [/metrics], verbs: [get]}`,
  serviceAccount: `serviceAccount:
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/web"}`,
  waitFor: 'waitFor: ["db:5432", "http://api:8080/healthz"]',
  init: `init:
  warm-cache:
    command: [./warm, /cache]
mounts:
  /cache: {emptyDir: {}}`,
  sidecars: `sidecars:
  exporter:
    image: nginx/nginx-prometheus-exporter:1.4.2
    ports: {metrics: 9113}
    resources: {cpu: 10m, memory: 32Mi}`,
  before: `before:
  migrate:
    command: [./manage, migrate]
    timeoutSeconds: 240`,
  extends: `extends: api
command: [./manage, work]`,
  security: `security:
  profile: hardened
  runAsUser: 101
  writable: [/run]
  writableCopy: [/var/cache/nginx]
  lowPorts: true`,
  enabled: "enabled: false",
  labels: "labels: {example.com/team: checkout}",
  annotations: "annotations: {example.com/owner: checkout@example.com}",
  podLabels: "podLabels: {azure.workload.identity/use: true}",
  podAnnotations: "podAnnotations: {prometheus.io/scrape: true, prometheus.io/port: 9090}",
  container: "container: {workingDir: /srv, imagePullPolicy: Always}",
  pod: `pod:
  nodeSelector: {kubernetes.io/arch: arm64}
  terminationGracePeriodSeconds: 60`,
  patches: `replicas: 5
patches:
  Deployment: {spec: {minReadySeconds: 10}}
  PodDisruptionBudget: {spec: {minAvailable: 4}}`,
};
