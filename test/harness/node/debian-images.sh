# shellcheck shell=bash disable=SC2154
# Images of real servers, test.local/NAME:2, made from Debian's packages. Sourced by `cluster`.
#
# The folder holds `packages`, `setup.sh` and `images.json`, which has each image's configuration. The images share
# one layer, but for one whose name is a top-level directory after the setup: that directory is its whole root.
# A key such as NAME:3 is another tag.

debian=${DEBIAN_IMAGES:-$here/debian}
debian_cache=${tools%/*}/debian-images
debian_archive=$debian_cache/$(cat "$debian"/{packages,setup.sh,images.json} | sha256sum | cut -c1-12).tar

# Packages are only unpacked: none of their scripts runs, and nothing is mounted.
unpack_packages() {
  local root=$1 debs name deb
  local packages=(base-files base-passwd bash busybox coreutils dash findutils grep libc-bin sed)
  mapfile -t -O ${#packages[@]} packages <"$debian/packages"
  debs=$debian_cache/debs-$(sha256sum <"$debian/packages" | cut -c1-12)
  mkdir -p "$debs/partial" "$root"/usr/{bin,sbin,lib,lib64,local/bin}
  for name in bin sbin lib lib64; do ln -s usr/$name "$root/$name"; done
  apt-get update -qq
  apt-get install -qq --download-only --no-install-recommends -o Dir::State::status=/dev/null \
    -o Dir::Cache::archives="$debs" "${packages[@]}" >/dev/null
  for deb in "$debs"/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink --exclude='./usr/share/'{doc,locale,man}
  done
  for name in passwd group; do cp "$root/usr/share/base-passwd/$name.master" "$root/etc/$name"; done
  rm -rf "$root"/var/{run,lock}; ln -s /run "$root/var/run"; ln -s /run/lock "$root/var/lock"
  install -d -m 1777 "$root/run/lock"
}

pack_layer() {
  tar -C "$1" --numeric-owner --xattrs --xattrs-include=security.capability -cf "$2" .
  sha256sum <"$2" | cut -d' ' -f1 >"$2.digest"
}

build_debian_images() {
  [[ ! -e $debian_archive ]] || return 0
  local work names name layer tag
  work=$(mktemp -d); mkdir "$work/out"
  mapfile -t names < <(jq -r 'keys[]' "$debian/images.json")
  unpack_packages "$work/root"
  chroot "$work/root" sh -eu <"$debian/setup.sh"
  for name in "${names[@]}"; do
    [[ ! -d $work/root/$name ]] || { pack_layer "$work/root/$name" "$work/out/$name.tar"; rm -r "${work:?}/root/$name"; }
  done
  pack_layer "$work/root" "$work/out/shared.tar"
  for name in "${names[@]}"; do
    layer=$name.tar; [[ -e $work/out/$layer ]] || layer=shared.tar
    jq --arg name "$name" --arg id "sha256:$(cat "$work/out/$layer.digest")" --arg arch "$(dpkg --print-architecture)" \
      '{architecture: $arch, os: "linux", rootfs: {type: "layers", diff_ids: [$id]},
        config: (.[$name] | .Env += ["PATH=/usr/local/bin:/usr/sbin:/usr/bin"])}' "$debian/images.json" >"$work/out/$name.json"
    tag=$name; [[ $tag == *:* ]] || tag+=:2
    jq -n --arg name "$name" --arg tag "$tag" --arg layer "$layer" \
      '{Config: "\($name).json", RepoTags: ["test.local/\($tag)"], Layers: [$layer]}'
  done | jq -s . >"$work/out/manifest.json"
  (cd "$work/out" && tar -cf "$debian_archive.$$" -- *.json *.tar)
  mv "$debian_archive.$$" "$debian_archive"
  rm -rf "$work"
}

# Once for each cluster and each version of the images.
load_debian_images() {
  local loaded=$dir/loaded-${debian_archive##*/}
  [[ ! -e $loaded ]] || return 0
  build_debian_images
  load_archive "$debian_archive"
  [[ -n $kind ]] || touch "$loaded"
}
