// How our own programs run with no published image: a stock Node.js image loads their code from a ConfigMap.
import { createHash } from "node:crypto";
import type { V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { SYSTEM_NAME, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import { readBuiltFile } from "./own-files.ts";

export const NODE_IMAGE = "docker.io/library/node:24-alpine";

const DIRECTORY = "/bundle";
const FILE = "webhook.js.br";

/** Runs under `node -e`, given the bundle's path, its SHA-256 and the program's arguments. */
const LOADER = `const fs = require("fs"), [file, sum] = process.argv.splice(1, 2, "/tmp/webhook.mjs"), packed = fs.readFileSync(file);
if (require("crypto").createHash("sha256").update(packed).digest("hex") !== sum) {
  console.error(file + " does not have the SHA-256 " + sum + "; install it again");
  process.exit(1);
}
fs.writeFileSync(process.argv[1], require("zlib").brotliDecompressSync(packed));
import(process.argv[1]);
`;

/** A program's code, compressed. */
export function readBundle(program: "webhook" | "refresher" = "webhook"): Buffer {
  return readBuiltFile(`kubectl-app-${program}.js.br`);
}

function sumOf(bundle: Buffer): string {
  return createHash("sha256").update(bundle).digest("hex");
}

/** Named after its content: during an upgrade, old pods keep theirs. */
function bundleName(bundle: Buffer, name: string): string {
  return `${name}-${sumOf(bundle).slice(0, 10)}`;
}

export function bundleConfigMap(bundle: Buffer, name = SYSTEM_NAME, namespace = SYSTEM_NAMESPACE): KubeObject {
  // For Argo CD and Flux: the bundle is too large for a client-side apply, and old pods need it until an upgrade is
  // over.
  const annotations = {
    "argocd.argoproj.io/sync-options": "ServerSideApply=true,PruneLast=true",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
  };
  return {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: bundleName(bundle, name), namespace, annotations },
    immutable: true,
    binaryData: { [FILE]: bundle.toString("base64") },
  };
}

export function loaderCommand(bundle: Buffer): string[] {
  return ["node", "-e", LOADER, "--", `${DIRECTORY}/${FILE}`, sumOf(bundle)];
}

export const LOADER_MOUNTS: V1VolumeMount[] = [
  { name: "bundle", mountPath: DIRECTORY, readOnly: true },
  { name: "tmp", mountPath: "/tmp" },
];

export function loaderVolumes(bundle: Buffer, name = SYSTEM_NAME): V1Volume[] {
  return [
    { name: "bundle", configMap: { name: bundleName(bundle, name) } },
    { name: "tmp", emptyDir: { sizeLimit: "16Mi" } },
  ];
}
