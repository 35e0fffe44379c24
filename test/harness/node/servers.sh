# shellcheck shell=bash disable=SC2154
# The servers of the test cluster. Sourced by `cluster`, inside the cluster's namespaces.

node_ip=10.244.0.1
# Trades memory for processor time.
export GOGC=400

isolate() {
  hostname test-node
  mount --make-rshared /
  for path in /run /var/lib/cni /var/lib/kubelet /var/log /sys/fs/cgroup; do
    mkdir -p $path; mount -t tmpfs tmpfs $path
  done
  # Mounted anew inside the cgroup namespace, each hierarchy is rooted at the caller's own group.
  for controller in $(cut -d: -f2 /proc/self/cgroup); do
    mkdir "/sys/fs/cgroup/${controller#name=}"
    mount -t cgroup -o "${controller/name=/none,name=}" cgroup "/sys/fs/cgroup/${controller#name=}"
  done
  # The kubelet sets these machine-wide unless they already hold its values: give it private copies.
  for tunable in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    copy=$(mktemp -p /run); echo "${tunable#*=}" >"$copy"; mount --bind "$copy" "/proc/sys/${tunable%=*}"
  done
  ip link set lo up
  ip link add cni0 type bridge; ip addr add $node_ip/24 dev cni0; ip link set cni0 up
  ip route add 10.96.0.0/16 dev cni0
  echo 1 >/proc/sys/net/ipv4/ip_forward
}

start_control_plane() {
  local token; token=$(openssl rand -hex 16)
  openssl genrsa -out sa.key 2048
  echo "$token,admin,1,system:masters" >tokens.csv
  etcd --data-dir /run/etcd --unsafe-no-fsync --listen-client-urls http://127.0.0.1:2379 \
    --advertise-client-urls http://127.0.0.1:2379 >etcd.log 2>&1 &
  # shellcheck disable=SC2086
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=certs --advertise-address=$node_ip \
    --token-auth-file=tokens.csv --authorization-mode=RBAC --allow-privileged \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file=sa.key \
    --service-account-signing-key-file=sa.key --service-cluster-ip-range=10.96.0.0/16 \
    --kubelet-preferred-address-types=InternalIP ${CLUSTER_API_FLAGS:-} >kube-apiserver.log 2>&1 &
  await "the serving certificate" test -s certs/apiserver.key
  kubectl config set-cluster test --server=https://$node_ip:6443 --certificate-authority=certs/apiserver.crt --embed-certs
  kubectl config set-credentials admin --token="$token"
  kubectl config set-context test --cluster=test --user=admin
  kubectl config use-context test
  await "the API server" kubectl get --raw /readyz
  kube-controller-manager --kubeconfig="$KUBECONFIG" --secure-port=0 --leader-elect=false --kube-api-qps=200 \
    --kube-api-burst=400 --service-account-private-key-file=sa.key --root-ca-file=certs/apiserver.crt \
    >kube-controller-manager.log 2>&1 &
  kube-scheduler --kubeconfig="$KUBECONFIG" --secure-port=0 --leader-elect=false >kube-scheduler.log 2>&1 &
}

start_runtime() {
  mkdir cni
  jq -n '{cniVersion: "0.4.0", name: "test", plugins: [{type: "bridge", bridge: "cni0", isGateway: true,
    hairpinMode: true, ipam: {type: "host-local", subnet: "10.244.0.0/24", routes: [{dst: "10.96.0.0/16"}]}}]}' \
    >cni/10-test.conflist
  cat >containerd.toml <<END
version = 2
root = "$dir/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc = { address = "$dir/containerd.sock" }
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "test.local/nonroot:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { BinaryName = "${CLUSTER_RUNTIME:-runc}" }
END
  containerd -c containerd.toml >containerd.log 2>&1 &
  await containerd ctr -a containerd.sock version
  load_images
}

start_node() {
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix://$dir/containerd.sock
clusterDNS: [$node_ip]
clusterDomain: cluster.local
resolvConf: ""
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
maxPods: 250
oomScoreAdj: 0
maxOpenFiles: $(ulimit -n)
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
localStorageCapacityIsolation: false
END
  printf '.:53 {\n  kubernetes cluster.local {\n    kubeconfig %s test\n    ttl 1\n  }\n}\n' "$KUBECONFIG" >Corefile
  kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --node-ip $node_ip >kubelet.log 2>&1 &
  kube-proxy --kubeconfig "$KUBECONFIG" --cluster-cidr 10.244.0.0/24 --oom-score-adj=0 --conntrack-max-per-core=0 \
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 >kube-proxy.log 2>&1 &
  coredns >coredns.log 2>&1 &
  await "the node" kubectl wait --for=condition=Ready node/test-node --timeout=1s
  await "the default service account" kubectl get serviceaccount default
}

# No provisioner runs here, so the default storage class is backed by a fixed stock of local volumes.
add_storage() {
  mkdir -p volumes/{1..100}
  jq -n --arg dir "$dir" '
    {apiVersion: "storage.k8s.io/v1", kind: "StorageClass", provisioner: "kubernetes.io/no-provisioner",
     metadata: {name: "local", annotations: {"storageclass.kubernetes.io/is-default-class": "true"}},
     volumeBindingMode: "WaitForFirstConsumer"},
    (range(1; 101) | {apiVersion: "v1", kind: "PersistentVolume", metadata: {name: "local-\(.)"},
     spec: {storageClassName: "local", capacity: {storage: "100Gi"}, accessModes: ["ReadWriteOnce"],
       local: {path: "\($dir)/volumes/\(.)"}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions:
         [{key: "kubernetes.io/hostname", operator: "In", values: ["test-node"]}]}]}}}})' | kubectl create -f -
}
