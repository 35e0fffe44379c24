// `npm run release`. docs/releasing.md describes the flags and the files.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { gzipSync } from "node:zlib";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../../shared/kube/errors.ts";
import { contentHash } from "../content-hash.ts";
import { buildDist } from "../dist.ts";
import { licenceNotices, notice } from "../notices.ts";
import { sha256, tar } from "./archive.ts";
import { billOfMaterials } from "./bill-of-materials.ts";
import { archiveEntries, buildExecutable } from "./executable.ts";
import { type Base, imageArchive, localBase, pullBase } from "./image.ts";
import { ARCHIVE_NAME, krewManifest } from "./krew.ts";
import { ARCH, checkNodeStandsAlone, OS, readNodeLicence } from "./node.ts";

const FLAGS = {
  base: { type: "string" },
  image: { type: "string", default: `localhost/kubectl-app-webhook:${manifest.version}` },
  repository: { type: "string", default: "https://example.com/kubectl-app" },
  include: { type: "string" },
} as const;

type Files = Map<string, Buffer | string>;

/** npm chooses the files. Its own archive would have the permissions that this machine's umask gave them. */
async function packTarball(): Promise<Buffer> {
  const npm = [process.env.npm_execpath ?? "", "pack", "--dry-run", "--json", "--ignore-scripts"];
  const printed = execFileSync(process.execPath, npm, { encoding: "utf8", stdio: ["ignore", "pipe", 2] });
  const packed = Object.values<{ files: { path: string }[] }>(JSON.parse(printed)).flatMap(({ files }) => files);
  const programs = Object.values(manifest.bin);
  const entries = packed.map(({ path }) => [
    `package/${path}`,
    { content: readFileSync(path), isProgram: programs.includes(path) },
  ]);
  return gzipSync(await tar(Object.fromEntries(entries), { listsDirectories: false }));
}

function readArchives(directory: string): Files {
  const names = readdirSync(directory).filter((name) => ARCHIVE_NAME.test(name));
  if (names.length === 0) throw new Error(`${directory} holds no kubectl-app-OS-ARCH.tar.gz`);
  return new Map(names.map((name) => [name, readFileSync(join(directory, name))]));
}

/** Without a named base, only Linux has a Node.js to put in the image. */
async function baseFor(reference: string | undefined, work: string): Promise<Base | undefined> {
  if (reference) return pullBase(reference, join(work, "base"));
  return OS === "linux" ? localBase() : undefined;
}

async function buildRelease(work: string): Promise<Files> {
  const { values } = parseArgs({ options: FLAGS });
  checkNodeStandsAlone();
  const nodeNotice = notice(`Node.js ${process.versions.node}`, readNodeLicence());
  const files: Files = values.include ? readArchives(values.include) : new Map();
  const base = await baseFor(values.base, work);
  const build = contentHash();

  const packaged = await buildDist();
  files.set(`${manifest.name}-${manifest.version}.tgz`, await packTarball());
  const { executable, sources: own } = await buildExecutable(work);
  // The executable also carries the package's bundles of the webhook and the refresher.
  const sources = [...packaged, ...own];
  const notices = `${licenceNotices(sources)}\n${nodeNotice}`;
  files.set(`kubectl-app-${OS}-${ARCH}.tar.gz`, gzipSync(await tar(archiveEntries(executable, notices))));
  files.set("app.yaml", krewManifest(files, values.repository));
  if (base)
    files.set("webhook-image.tar", await imageArchive(base, values.image, `${manifest.version}+${build}`, notices));
  files.set("kubectl-app.cdx.json", billOfMaterials(sources, build, base));
  const sums = [...files.keys()].sort().map((name) => `${sha256(files.get(name) ?? "")}  ${name}\n`);
  return files.set("SHA256SUMS", sums.join(""));
}

const work = mkdtempSync(join(tmpdir(), "kubectl-app-release-"));
try {
  const files = await buildRelease(work);
  // Only now, so that a failure leaves the last release whole.
  rmSync("release", { recursive: true, force: true });
  mkdirSync("release");
  for (const [name, content] of files) writeFileSync(join("release", name), content);
  process.stdout.write(files.get("SHA256SUMS") ?? "");
} catch (error) {
  process.stderr.write(`error: ${messageOf(error)}\n`);
  process.exitCode = 1;
} finally {
  rmSync(work, { recursive: true });
}
