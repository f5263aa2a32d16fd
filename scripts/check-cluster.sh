#!/usr/bin/env bash
# Builds the image with Podman, runs deploy/kubernetes.yaml on a one-node
# Kubernetes, kills one shard, and checks that the dashboard has one complete run.
#
# Run it as root on Linux. It runs in namespaces of its own, with loopback as its
# only network, and with the host's kernel settings and cgroups read-only. Nothing
# is pulled: the base images are BusyBox, with this machine's Go mounted for the
# build, and the sidecar is a scripted model.
#
#   apt-get install podman containerd runc busybox-static containernetworking-plugins iproute2 jq
#   micromamba create -p DIR -c conda-forge kubernetes-server kubernetes-client etcd   # DIR/bin on PATH
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cases=60

if [ -z "${TOOLMEND_CLUSTER:-}" ]; then
  for tool in go podman containerd runc busybox ip jq etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl; do
    command -v "$tool" >/dev/null || {
      echo "$tool is not on PATH: the top of $0 says how to get it" >&2
      exit 2
    }
  done
  TOOLMEND_CLUSTER=$(mktemp -d)
  export TOOLMEND_CLUSTER
  (cd "$root" && go mod download && CGO_ENABLED=0 go build -o "$TOOLMEND_CLUSTER/ollama" ./deploy/testdata/ollama)
  echo "The logs are in $TOOLMEND_CLUSTER"
  exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0"
fi

work=$TOOLMEND_CLUSTER
cd "$work"
ip link set lo up
hostname localhost
for folder in /run /var/lib /var/log /var/tmp; do mount -t tmpfs none "$folder"; done
mount --bind /proc/sys /proc/sys
for folder in /proc/sys $(findmnt -rno TARGET -t cgroup,cgroup2); do mount -o remount,bind,ro "$folder"; done
# The kubelet insists on these values. It is shown files that have them, and the host keeps its own.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

start() { "$@" >"$1.log" 2>&1 & }

await() {
  echo "== $1"
  shift
  for _ in $(seq 150); do
    "$@" >await.log 2>&1 && return
    sleep 2
  done
  cat await.log >&2
  exit 1
}

image() {
  local name=$1
  shift
  tar -C base -c . | podman import --quiet --change 'ENV PATH=/usr/local/go/bin:/bin' --change 'ENV HOME=/root' --change 'ENV GOPROXY=off' "$@" - "$name" >/dev/null
}

build_images() {
  echo "== Images"
  mkdir -p base/bin base/tmp base/etc && chmod 1777 base/tmp
  cp "$(command -v busybox)" base/bin/
  for applet in sh mkdir chown sleep; do ln -s busybox "base/bin/$applet"; done
  awk '/^FROM/ {print $2}' "$root/Dockerfile" | while read -r name; do image "docker.io/library/$name"; done
  image localhost/pause:1 --change 'CMD ["/bin/sleep", "86400"]'
  cp ollama base/bin/
  image "docker.io/$(awk '/image: ollama/ {print $2}' "$root/deploy/kubernetes.yaml")" --change 'CMD ["/bin/ollama"]'
  podman build --pull=never --isolation chroot --network host --tag docker.io/library/toolmend:local \
    --volume "$(go env GOROOT):/usr/local/go:ro" --volume "$(go env GOMODCACHE):/root/go/pkg/mod:ro" \
    --volume "$(go env GOCACHE):/root/.cache/go-build" "$root" >build.log 2>&1
}

start_control_plane() {
  openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 2>/dev/null
  local token
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >tokens.csv
  export KUBECONFIG=$work/kubeconfig
  {
    kubectl config set-cluster local --server https://127.0.0.1:6443 --certificate-authority cert.pem
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context local --cluster local --user admin
    kubectl config use-context local
  } >/dev/null
  start etcd --data-dir /var/lib/etcd
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --endpoint-reconciler-type none --tls-cert-file cert.pem --tls-private-key-file key.pem --token-auth-file tokens.csv \
    --service-account-issuer local --service-account-key-file key.pem --service-account-signing-key-file key.pem
  await "API server" kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig kubeconfig --secure-port 0 --leader-elect=false
  start kube-scheduler --kubeconfig kubeconfig --secure-port 0 --leader-elect=false
}

start_node() {
  mkdir cni
  echo '{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}' >cni/lo.conf
  # These are the settings for a node that may not change cgroups or kernel settings.
  printf '#!/bin/sh\nexec runc --rootless=true "$@"\n' >runc-rootless && chmod +x runc-rootless
  cat >containerd.toml <<EOF
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  cni = {bin_dir = "/usr/lib/cni", conf_dir = "$work/cni"}
  containerd.snapshotter = "native"
  containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {BinaryName = "$work/runc-rootless"}}
EOF
  cat >kubelet.yaml <<EOF
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: 50Mi}
EOF
  start containerd --config containerd.toml
  await containerd ctr version
  for name in $(podman images --format '{{.Repository}}:{{.Tag}}' | grep -E 'toolmend|ollama|pause'); do
    podman save --quiet "$name" | ctr --namespace k8s.io images import --snapshotter native - >>import.log
  done
  start kubelet --config kubelet.yaml --kubeconfig kubeconfig --hostname-override 127.0.0.1
  await Node kubectl wait --for condition=ready --timeout 0 node/127.0.0.1
}

has_answered() { grep -q answered /var/log/pods/default_toolmend-run-0-*/ollama/0.log; }

run_job() {
  mkdir my-tools
  echo 'tools: [{name: ping}]' >my-tools/suite.yaml
  seq $cases | jq -c '{id: ., prompt: "Ping \(.)", expect: {calls: [{name: "ping"}]}}' >my-tools/cases.jsonl
  local token
  trap 'kubectl describe nodes,pods >describe.log 2>&1; cp -R /var/log/pods .' EXIT
  token=$(openssl rand -hex 32)
  kubectl create secret generic toolmend --from-literal=token="$token"
  kubectl create configmap toolmend-suite --from-file=my-tools/
  cp "$root/deploy/kubernetes.yaml" "$root/deploy/testdata/kustomization.yaml" .
  kubectl apply --kustomize .
  await "The first shard's first trial" has_answered
  ctr --namespace k8s.io tasks kill --signal SIGKILL \
    "$(ctr --namespace k8s.io containers list --quiet 'labels."io.kubernetes.container.name"==eval')"
  await Dashboard kubectl wait --for condition=available --timeout 0 deployment/toolmend-dashboard
  await Job kubectl wait --for condition=complete --timeout 0 job/toolmend-run
  kubectl get pods
  [ "$(kubectl get job toolmend-run -o jsonpath='{.status.failed}')" = 1 ]
  curl -fsS -H "Authorization: Bearer $token" http://127.0.0.1:8080/api/v1/runs | tee runs.json | jq -e '.runs | length == 1' >/dev/null
  kubectl exec deploy/toolmend-dashboard -- /usr/local/bin/eval report latest --db /data/toolmend.db --json >report.json
  jq -e ".provenance.status == \"complete\" and .results[0].trials == $cases" report.json >/dev/null
  echo "One shard was killed, and the dashboard has one complete run of $cases trials."
}

podman() { command podman --storage-driver vfs --cgroup-manager cgroupfs --events-backend none "$@"; }

build_images
start_control_plane
start_node
run_job
