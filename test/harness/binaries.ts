import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { devNull, homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { tellJanitor } from "./clean-up.ts";
import { downloadFlux, downloadPromtool, downloadReleases, downloadTools, type ReleaseSites } from "./downloads.ts";
import { repoPath } from "./files.ts";
import { ok, run } from "./processes.ts";

export type Binary = "etcd" | "kube-apiserver" | "kube-controller-manager" | "kubectl" | "helm";

/** How to ask the programs that must match the Kubernetes version. */
const VERSION_ARGS: Partial<Record<Binary, string[]>> = {
  "kube-apiserver": ["--version"],
  "kube-controller-manager": ["--version"],
  kubectl: ["version", "--client"],
};

export function kubernetesVersion(env = process.env): string {
  const version = (env.KUBERNETES_VERSION || "1.34").replace(/^v/, "");
  if (!/^1\.\d+(\.\d+)?$/.test(version)) throw new Error(`KUBERNETES_VERSION is "${version}": write 1.30 or 1.30.2`);
  return version;
}

function onPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const directories = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return directories.map((directory) => join(directory, name)).filter((path) => existsSync(path));
}

async function hasVersion(name: Binary, path: string, version: string): Promise<boolean> {
  if (name === "helm") return (await run(path, ["version", "--short"])).stdout.startsWith("v4.");
  const args = VERSION_ARGS[name];
  if (!args) return true;
  // Some vendors' kubectl first asks the current cluster which version to be: give it none that it can dial.
  const { stdout } = await run(path, args, { env: { KUBECONFIG: devNull, KUBERNETES_MASTER: "http://[" } });
  return `${/v(\d+\.\d+\.\d+)/.exec(stdout)?.[1]}.`.startsWith(`${version}.`);
}

/** Programs that are installed together: from conda-forge, or without conda from their projects' releases. */
interface Bundle {
  name: string;
  /** None if conda-forge lacks them. */
  packages?: string[];
  download(bin: string): Promise<void>;
}

/** Fills a directory beside the cache and renames it, so that a cache is whole or absent. */
async function install(cache: string, { name, packages, download }: Bundle, env: NodeJS.ProcessEnv): Promise<void> {
  mkdirSync(dirname(cache), { recursive: true });
  const staging = mkdtempSync(`${cache}.partial-`);
  tellJanitor({ directory: staging });
  const prefix = join(staging, "prefix");
  const [conda] = ["micromamba", "mamba", "conda"].flatMap((name) => onPath(name, env));
  console.error(`Installing ${packages?.join(", ") ?? name} into ${cache}`);
  if (conda && packages) {
    await ok(run(conda, ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", ...packages]));
  } else await download(join(prefix, "bin"));
  try {
    renameSync(prefix, cache);
  } catch (error) {
    // Another run may have finished first.
    if (!existsSync(join(cache, "bin"))) throw error;
  }
}

const installing = new Map<string, Promise<void>>();

async function fromCache(name: string, bundle: Bundle, env: NodeJS.ProcessEnv): Promise<string> {
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "kubectl-app", bundle.name);
  if (!existsSync(cache) && !installing.has(cache)) installing.set(cache, install(cache, bundle, env));
  await installing.get(cache);
  return join(cache, "bin", name);
}

/** From PATH if it has the wanted version, else from the user's cache, which is filled on first use. */
export async function findBinary(name: Binary, env = process.env, sites?: ReleaseSites): Promise<string> {
  const version = kubernetesVersion(env);
  for (const path of onPath(name, env)) if (await hasVersion(name, path, version)) return path;
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, "etcd", "kubernetes-helm"];
  const download = (bin: string) => downloadReleases(version, bin, sites);
  return fromCache(name, { name: `kubernetes-${version}`, packages, download }, env);
}

/** Helm 3 or kustomize, always from the cache: `findBinary` gives Helm 4. */
export function findTool(name: "helm" | "kustomize", env = process.env, sites?: ReleaseSites): Promise<string> {
  const download = (bin: string) => downloadTools(bin, sites);
  return fromCache(name, { name: "helm-3-kustomize-5", packages: ["kubernetes-helm=3", "kustomize=5"], download }, env);
}

export function findFlux(env = process.env): Promise<string> {
  return fromCache("flux", { name: "flux-2", packages: ["flux=2"], download: downloadFlux }, env);
}

/** A program that only the tests of a release need. */
export function findCondaTool(name: "syft" | "actionlint" | "crane" | "node", version?: string): Promise<string> {
  const download = () => Promise.reject(new Error(`installing ${name} needs micromamba, mamba or conda on PATH`));
  const packages = [[name === "node" ? "nodejs" : name, version].filter(Boolean).join("=")];
  return fromCache(name, { name: [name, version].filter(Boolean).join("-"), packages, download }, process.env);
}

export const EARLIER_RELEASES = ["109c6fa", "a94f68b"] as const;

/** The `dist` of an earlier release, built from this repository's history with that release's own libraries. */
export function findRelease(commit: (typeof EARLIER_RELEASES)[number]): Promise<string> {
  async function download(directory: string): Promise<void> {
    mkdirSync(directory, { recursive: true });
    const script = `git -C "$1" archive --output "$PWD/source.tar" "$2" && tar -xf source.tar && npm run build && rm -r node_modules`;
    await ok(run("sh", ["-c", script, "sh", repoPath(), commit], { cwd: directory }));
  }
  return fromCache("dist", { name: `release-${commit}`, download }, process.env);
}

export async function findPromtool(env = process.env): Promise<string> {
  return onPath("promtool", env)[0] ?? fromCache("promtool", { name: "promtool", download: downloadPromtool }, env);
}
