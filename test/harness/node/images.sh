# shellcheck shell=bash disable=SC2154
# The test cluster pulls nothing, so its images are made of this machine's programs. Sourced by `cluster`.

load_archive() {
  if [[ -n $kind ]]; then
    kind load image-archive --name "$kind" "$1"
  else
    ctr -a "$dir/containerd.sock" -n k8s.io images import "$1" >/dev/null
  fi
}

# IMAGE_FILES is a directory to lay over the image's root, and IMAGE_COMMAND its default command.
load_image() {
  local tag=$1 user=$2 work root file; shift 2
  work=$(mktemp -d); root=$work/root
  mkdir -p "$root"/{bin,etc,usr/local/bin}; mkdir -m 1777 "$root/tmp"
  cp "$(command -v busybox)" "$root/bin/busybox"
  for applet in $(busybox --list); do [[ -e $root/bin/$applet ]] || ln -s busybox "$root/bin/$applet"; done
  printf 'root:x:0:0::/:/bin/sh\napp:x:1001:1001::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n' >"$root/etc/passwd"
  printf 'root:x:0:\napp:x:1001:\nnogroup:x:65534:\n' >"$root/etc/group"
  for program in "$@"; do
    file=$(command -v "$program") || die "no program $program"
    cp -L "$file" "$root/usr/local/bin/"
    # Go's position-independent programs need the loader, though ldd names nothing for them.
    for lib in $({ ldd "$file" 2>/dev/null || true; ldd "$BASH" | grep /ld-; } | grep -o '/[^ ]*'); do cp -L --parents "$lib" "$root"; done
  done
  [[ -z ${IMAGE_FILES:-} ]] || cp -R "$IMAGE_FILES/." "$root"
  tar -C "$root" -cf "$work/layer.tar" .
  jq -n --arg user "$user" --arg id "sha256:$(sha256sum <"$work/layer.tar" | cut -d' ' -f1)" \
    --arg arch "$(dpkg --print-architecture)" --arg command "${IMAGE_COMMAND:-sleep 2147483647}" \
    '{architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$id]},
      config: {User: $user, Env: ["PATH=/usr/local/bin:/bin"], Cmd: ($command | split(" "))}}' >"$work/config.json"
  jq -n --arg tag "$tag" '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' >"$work/manifest.json"
  tar -C "$work" -cf "$work/image.tar" config.json manifest.json layer.tar
  load_archive "$work/image.tar"
  rm -rf "$work"
}

# The official busybox does not count itself among its applets, as Debian's does, so `--install` makes no link of that
# name. This one has the name changed in its table of applets, which has to stay sorted.
load_tools_image() {
  local files; files=$(mktemp -d); mkdir "$files/bin"
  LC_ALL=C sed 's/\x00busybox\x00bzcat\x00/\x00busyboy\x00bzcat\x00/' "$(command -v busybox)" >"$files/bin/busybox"
  chmod 755 "$files/bin/busybox"
  ! "$files/bin/busybox" --list | grep -x busybox || die "busybox still lists itself as an applet"
  IMAGE_FILES=$files load_image test.local/tools:1 ""
  rm -rf "$files"
}

load_images() {
  load_tools_image
  load_image test.local/busybox:1 ""
  load_image test.local/nonroot:1 1001
  load_image test.local/named:1 app
  load_image test.local/node:1 "" node
  load_image test.local/redis:1 "" redis-server redis-cli
  IMAGE_FILES=$here/nginx IMAGE_COMMAND=nginx load_image test.local/nginx:1 "" nginx
}
