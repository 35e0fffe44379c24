# A second Kubernetes control plane, as an app. README.md shows how to talk to it.
#
#   kubectl app apply tenant -f .
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: etcd
spec:
  image: registry.k8s.io/etcd:3.6.5-0
  command:
    - etcd
    - --data-dir=/data/etcd
    - --listen-client-urls=https://0.0.0.0:2379
    - --advertise-client-urls=https://etcd:2379
    - --listen-metrics-urls=http://0.0.0.0:2381
    - --cert-file=/tls/tls.crt
    - --key-file=/tls/tls.key
    - --trusted-ca-file=/tls/ca.crt
    - --client-cert-auth
  ports: {client: 2379}
  health: {http: /health, port: 2381, live: {tcp: 2381}}
  storage:
    /data: 8Gi
  certificate: {path: /tls}
  resources: {cpu: 100m, memory: 512Mi}
  security: hardened
---
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: control-plane
spec:
  # Sidecars start first and stop last, so the API server is one: the other two need it for all of their lives.
  sidecars:
    apiserver:
      image: registry.k8s.io/kube-apiserver:v1.34.3
      command:
        - kube-apiserver
        - --advertise-address=$(POD_IP)
        - --authorization-mode=Node,RBAC
        - --client-ca-file=/tls/ca.crt
        - --tls-cert-file=/tls/tls.crt
        - --tls-private-key-file=/tls/tls.key
        - --etcd-servers=https://etcd:2379
        - --etcd-cafile=/tls/ca.crt
        - --etcd-certfile=/tls/tls.crt
        - --etcd-keyfile=/tls/tls.key
        - --service-account-issuer=https://kubernetes.default.svc
        - --service-account-key-file=/keys/tokens.key
        - --service-account-signing-key-file=/keys/tokens.key
        - --service-cluster-ip-range=10.128.0.0/16
      env:
        POD_IP: {field: status.podIP}
      ports: {https: 6443}
      health: {http: /readyz, scheme: HTTPS, live: {http: /livez}}
      resources: {cpu: 250m, memory: 1Gi}
      container:                       # the image's binary asks for this capability, and does not start without it
        securityContext: {capabilities: {add: [NET_BIND_SERVICE]}}
    scheduler:
      image: registry.k8s.io/kube-scheduler:v1.34.3
      command: [kube-scheduler, --kubeconfig=/etc/kubernetes/kubeconfig]
      health: {http: /healthz, port: 10259, scheme: HTTPS, live: true}
      resources: {cpu: 50m, memory: 256Mi}
  image: registry.k8s.io/kube-controller-manager:v1.34.3
  command:
    - kube-controller-manager
    - --kubeconfig=/etc/kubernetes/kubeconfig
    - --root-ca-file=/tls/ca.crt
    - --service-account-private-key-file=/keys/tokens.key
  health: {http: /healthz, port: 10257, scheme: HTTPS, live: true}
  resources: {cpu: 100m, memory: 512Mi}
  strategy: {maxSurge: 1, maxUnavailable: 0}
  certificate:
    path: /tls
    names: [kubernetes, kubernetes.default, kubernetes.default.svc, 10.128.0.1]
    subject: {commonName: control-plane, organizations: ["system:masters"]}
  secrets:
    signing:
      tokens.key: {generate: rsa}
  mounts:
    /keys: {secret: signing}
  files:
    /etc/kubernetes/kubeconfig: |
      apiVersion: v1
      kind: Config
      current-context: tenant
      contexts: [{name: tenant, context: {cluster: tenant, user: tenant}}]
      clusters: [{name: tenant, cluster: {server: "https://127.0.0.1:6443", certificate-authority: /tls/ca.crt}}]
      users: [{name: tenant, user: {client-certificate: /tls/tls.crt, client-key: /tls/tls.key}}]
  before:
    check-etcd:
      image: registry.k8s.io/etcd:3.6.5-0
      command: [etcdctl, --endpoints=https://etcd:2379, --cacert=/tls/ca.crt, --cert=/tls/tls.crt, --key=/tls/tls.key, endpoint, health]
  waitFor: ["etcd:2379"]
  security: hardened
