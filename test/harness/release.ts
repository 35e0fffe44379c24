import { symlinkSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { repoPath, tempDir } from "./files.ts";
import { ok, run } from "./processes.ts";
import { sourceCopy } from "./source-copy.ts";

export const ARCHIVE = `kubectl-app-linux-${process.arch === "x64" ? "amd64" : process.arch}.tar.gz`;
export const TARBALL = `kubectl-app-${manifest.version}.tgz`;

/** The directory that `npm run release` wrote, in a copy of the sources. */
export async function makeRelease(env = {}, umask = "022"): Promise<string> {
  const cwd = sourceCopy();
  symlinkSync(repoPath("node_modules"), join(cwd, "node_modules"));
  await ok(run("sh", ["-c", `umask ${umask} && npm run release`], { cwd, env }));
  return join(cwd, "release");
}

/** Installs it both ways. `unpacked` is the archive's directory, and `packaged` the command that npm installed. */
export async function installRelease(release: string): Promise<{ unpacked: string; packaged: string }> {
  const [unpacked, prefix] = [tempDir(), tempDir()];
  await ok(run("tar", ["-xzf", join(release, ARCHIVE)], { cwd: unpacked }));
  await ok(run("npm", ["install", "--global", "--offline", "--prefix", prefix, join(release, TARBALL)]));
  return { unpacked, packaged: join(prefix, "bin/kubectl-app") };
}
