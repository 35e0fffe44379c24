import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { tempDir } from "./files.ts";
import { ok, run } from "./processes.ts";

export interface ReleaseSites {
  kubernetes: string;
  etcd: string;
  helm: string;
  kustomize: string;
}

const OFFICIAL: ReleaseSites = {
  kubernetes: "https://dl.k8s.io/release",
  etcd: "https://github.com/etcd-io/etcd/releases/download",
  helm: "https://get.helm.sh",
  kustomize: "https://github.com/kubernetes-sigs/kustomize/releases/download",
};
const ETCD = "v3.5.21";
const HELM = "v4.2.0";
const HELM_3 = "v3.19.0";
const KUSTOMIZE = "v5.8.1";
const FLUX = "2.8.8";
const arch = process.arch === "x64" ? "amd64" : process.arch;

async function fetchBytes(url: string): Promise<Buffer> {
  const response = await fetch(url).catch((error) => {
    throw new Error(`cannot download ${url}: ${error.cause?.message ?? error.message}`);
  });
  if (!response.ok) throw new Error(`cannot download ${url}: HTTP ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

/** A sums file has one bare sum, or a sum and a file name on each line. */
async function fetchChecked(url: string, sumsUrl: string): Promise<Buffer> {
  const [bytes, sums] = await Promise.all([fetchBytes(url), fetchBytes(sumsUrl)]);
  const lines = sums.toString().trim().split("\n");
  const [expected] = lines.map((line) => line.split(/\s+/)).find(([, name]) => !name || name === basename(url)) ?? [];
  const actual = createHash("sha256").update(bytes).digest("hex");
  if (actual !== expected) throw new Error(`${url} has the SHA-256 ${actual}, not the published ${expected}`);
  return bytes;
}

async function unpack(archive: Buffer, member: string, bin: string): Promise<void> {
  const cwd = tempDir({ archive });
  await ok(run("tar", ["-xf", "archive", member], { cwd }));
  copyFileSync(join(cwd, member), join(bin, basename(member)));
}

async function downloadHelm(version: string, bin: string, sites: ReleaseSites): Promise<void> {
  const platform = `${process.platform}-${arch}`;
  const url = `${sites.helm}/helm-${version}-${platform}.tar.gz`;
  await unpack(await fetchChecked(url, `${url}.sha256sum`), `${platform}/helm`, bin);
}

/** Fills `bin` from the projects' own releases. */
export async function downloadReleases(version: string, bin: string, sites = OFFICIAL): Promise<void> {
  if (process.platform !== "linux") {
    throw new Error("Kubernetes publishes its servers for Linux only: install micromamba, or put them on PATH");
  }
  const release = /^\d+\.\d+$/.test(version)
    ? (await fetchBytes(`${sites.kubernetes}/stable-${version}.txt`)).toString().trim()
    : `v${version}`;
  mkdirSync(bin, { recursive: true });
  for (const name of ["kube-apiserver", "kube-controller-manager", "kubectl"]) {
    const url = `${sites.kubernetes}/${release}/bin/linux/${arch}/${name}`;
    writeFileSync(join(bin, name), await fetchChecked(url, `${url}.sha256`), { mode: 0o755 });
  }
  const etcd = `etcd-${ETCD}-linux-${arch}`;
  const etcdRelease = `${sites.etcd}/${ETCD}`;
  await unpack(await fetchChecked(`${etcdRelease}/${etcd}.tar.gz`, `${etcdRelease}/SHA256SUMS`), `${etcd}/etcd`, bin);
  await downloadHelm(HELM, bin, sites);
}

/** Fills `bin` with Helm 3 and kustomize. */
export async function downloadTools(bin: string, sites = OFFICIAL): Promise<void> {
  mkdirSync(bin, { recursive: true });
  await downloadHelm(HELM_3, bin, sites);
  const release = `${sites.kustomize}/kustomize/${KUSTOMIZE}`;
  const archive = `${release}/kustomize_${KUSTOMIZE}_${process.platform}_${arch}.tar.gz`;
  await unpack(await fetchChecked(archive, `${release}/checksums.txt`), "kustomize", bin);
}

export async function downloadFlux(bin: string): Promise<void> {
  mkdirSync(bin, { recursive: true });
  const files = `https://github.com/fluxcd/flux2/releases/download/v${FLUX}/flux_${FLUX}`;
  await unpack(
    await fetchChecked(`${files}_${process.platform}_${arch}.tar.gz`, `${files}_checksums.txt`),
    "flux",
    bin,
  );
}

/** From Debian's package, without installing it: conda-forge's Prometheus comes without promtool. */
export async function downloadPromtool(bin: string): Promise<void> {
  // With lists of its own, apt needs no lock that another run may hold. Since Debian 13 promtool is a package itself.
  const script = `apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"; }
    mkdir -p lists/partial && apt update && { apt download promtool || apt download prometheus; } && dpkg-deb -x ./*.deb .`;
  const cwd = tempDir();
  await ok(run("sh", ["-c", script], { cwd }));
  mkdirSync(bin, { recursive: true });
  copyFileSync(join(cwd, "usr/bin/promtool"), join(bin, "promtool"));
}
