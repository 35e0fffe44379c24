// An OCI image layout, written directly: https://github.com/opencontainers/image-spec/blob/main/image-layout.md
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { NON_ROOT_ID } from "../../shared/defaults/settings.ts";
import { ADMISSION_PORT, METRICS_PORT } from "../../shared/system/names.ts";
import { type Entries, sha256, tar } from "./archive.ts";
import { ARCH, systemLibraries } from "./node.ts";

const OCI = "application/vnd.oci.image";

interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
}

interface Layer {
  content: Buffer;
  mediaType: string;
  /** The digest before compression. */
  diffId: string;
}

/** What the webhook's own layer goes on. It has `node` on its PATH. */
export interface Base {
  layers: Layer[];
  env: string[];
  /** For the bill of materials: the image that it is, or the system's files that it was made of. */
  parts: { type: "container" | "file"; name: string; sha256: string }[];
}

async function layerOf(entries: Entries): Promise<Layer> {
  const archive = await tar(entries);
  return { content: gzipSync(archive), mediaType: `${OCI}.layer.v1.tar+gzip`, diffId: `sha256:${sha256(archive)}` };
}

const blobPath = (digest: string): string => `blobs/${digest.replace(":", "/")}`;

/** This machine's Node.js and the libraries that it loads, and nothing else. */
export async function localBase(): Promise<Base> {
  const libraries = systemLibraries().map((name) => ({ name, content: readFileSync(name) }));
  const files = [...libraries, { name: "/usr/local/bin/node", content: readFileSync(process.execPath) }];
  const entries = Object.fromEntries(files.map(({ name, content }) => [name.slice(1), { content, isProgram: true }]));
  const parts = libraries.map(({ name, content }) => ({ type: "file" as const, name, sha256: sha256(content) }));
  return { layers: [await layerOf(entries)], env: ["PATH=/usr/local/bin"], parts };
}

/** crane knows the user's registry logins, and checks each digest. */
export function pullBase(reference: string, directory: string): Base {
  try {
    execFileSync("crane", ["pull", "--format=oci", `--platform=linux/${ARCH}`, "--", reference, directory], {
      stdio: "pipe",
    });
  } catch (error) {
    const { code, stderr } = error as { code?: string; stderr?: Buffer };
    throw new Error(code === "ENOENT" ? "--base needs crane on the PATH" : `cannot pull ${reference}: ${stderr}`);
  }
  const read = ({ digest }: Descriptor): Buffer => readFileSync(join(directory, blobPath(digest)));
  const [image]: [Descriptor] = JSON.parse(readFileSync(join(directory, "index.json"), "utf8")).manifests;
  const manifest: { config: Descriptor; layers: Descriptor[] } = JSON.parse(read(image).toString());
  const { architecture, config, rootfs } = JSON.parse(read(manifest.config).toString());
  if (architecture !== ARCH) throw new Error(`${reference} is not for linux/${ARCH}`);
  const layers = manifest.layers.map((layer, index) => ({
    content: read(layer),
    mediaType: layer.mediaType.replace("application/vnd.docker.image.rootfs.diff.tar.gzip", `${OCI}.layer.v1.tar+gzip`),
    diffId: rootfs.diff_ids[index],
  }));
  const parts = [{ type: "container" as const, name: reference, sha256: image.digest.replace("sha256:", "") }];
  return { layers, env: config?.Env ?? [], parts };
}

export async function imageArchive(base: Base, name: string, version: string, notices: string): Promise<Buffer> {
  const entries: Entries = {};
  function store(mediaType: string, content: Buffer): Descriptor {
    const digest = `sha256:${sha256(content)}`;
    entries[blobPath(digest)] = { content };
    return { mediaType, digest, size: content.length };
  }
  const json = (value: object): Buffer => Buffer.from(JSON.stringify(value));

  const own = await layerOf({
    "app/webhook.mjs": { content: readFileSync("dist/kubectl-app-webhook.js") },
    "app/THIRD-PARTY-NOTICES.txt": { content: notices },
  });
  const all = [...base.layers, own];
  const settings = {
    User: `${NON_ROOT_ID}:${NON_ROOT_ID}`,
    Env: base.env,
    Entrypoint: ["node", "/app/webhook.mjs"],
    ExposedPorts: { [`${ADMISSION_PORT}/tcp`]: {}, [`${METRICS_PORT}/tcp`]: {} },
    Labels: { "org.opencontainers.image.version": version },
  };
  const platform = { architecture: ARCH, os: "linux" };
  const rootfs = { type: "layers", diff_ids: all.map(({ diffId }) => diffId) };
  const config = store(`${OCI}.config.v1+json`, json({ ...platform, config: settings, rootfs }));
  const layers = all.map(({ mediaType, content }) => store(mediaType, content));
  const mediaType = `${OCI}.manifest.v1+json`;
  const manifest = store(mediaType, json({ schemaVersion: 2, mediaType, config, layers }));
  const annotations = { "io.containerd.image.name": name, "org.opencontainers.image.ref.name": name };
  const index = {
    schemaVersion: 2,
    mediaType: `${OCI}.index.v1+json`,
    manifests: [{ ...manifest, platform, annotations }],
  };
  // `crane push` and older releases of `docker load` read this in place of the index.
  const listing = [
    { Config: blobPath(config.digest), RepoTags: [name], Layers: layers.map(({ digest }) => blobPath(digest)) },
  ];
  return tar({
    ...entries,
    "oci-layout": { content: json({ imageLayoutVersion: "1.0.0" }) },
    "index.json": { content: json(index) },
    "manifest.json": { content: json(listing) },
  });
}
