import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { devNull, homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { tellJanitor } from "./clean-up.ts";
import { downloadReleases, type ReleaseSites } from "./downloads.ts";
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
  const args = VERSION_ARGS[name];
  if (!args) return true;
  // Some vendors' kubectl first asks the current cluster which version to be: give it none that it can dial.
  const { stdout } = await run(path, args, { env: { KUBECONFIG: devNull, KUBERNETES_MASTER: "http://[" } });
  return `${/v(\d+\.\d+\.\d+)/.exec(stdout)?.[1]}.`.startsWith(`${version}.`);
}

/** Fills a directory beside the cache and renames it, so that a cache is whole or absent. */
async function install(cache: string, version: string, env: NodeJS.ProcessEnv, sites?: ReleaseSites): Promise<void> {
  mkdirSync(dirname(cache), { recursive: true });
  const staging = mkdtempSync(`${cache}.partial-`);
  tellJanitor({ directory: staging });
  const prefix = join(staging, "prefix");
  const [conda] = ["micromamba", "mamba", "conda"].flatMap((name) => onPath(name, env));
  console.error(`Installing Kubernetes ${version}, etcd and Helm into ${cache}`);
  if (conda) {
    const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, "etcd", "kubernetes-helm"];
    await ok(run(conda, ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", ...packages]));
  } else await downloadReleases(version, join(prefix, "bin"), sites);
  try {
    renameSync(prefix, cache);
  } catch (error) {
    // Another run may have finished first.
    if (!existsSync(join(cache, "bin"))) throw error;
  }
}

/** From PATH if it has the wanted version, else from the user's cache, which is filled on first use. */
export async function findBinary(name: Binary, env = process.env, sites?: ReleaseSites): Promise<string> {
  const version = kubernetesVersion(env);
  for (const path of onPath(name, env)) if (await hasVersion(name, path, version)) return path;
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "kubectl-app", `kubernetes-${version}`);
  if (!existsSync(cache)) await install(cache, version, env, sites);
  return join(cache, "bin", name);
}
