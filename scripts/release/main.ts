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

/** Of dist/, which `npm run release` has just built. */
function packTarball(directory: string): [string, Buffer] {
  const npm = [process.env.npm_execpath ?? "", "pack", "--silent", "--ignore-scripts", "--pack-destination", directory];
  const name = execFileSync(process.execPath, npm, { encoding: "utf8", stdio: ["ignore", "pipe", 2] }).trim();
  return [name, readFileSync(join(directory, name))];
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

  files.set(...packTarball(work));
  const { executable, sources } = await buildExecutable(work);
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
