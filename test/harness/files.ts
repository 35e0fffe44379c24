import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onCleanUp, tellJanitor } from "./clean-up.ts";

/** A path in the repository. */
export function repoPath(...parts: string[]): string {
  return join(fileURLToPath(new URL("../..", import.meta.url)), ...parts);
}

/** Third-party manifests, which are kept beside the repository. Guard with `describe.skipIf(!hasCorpus)`. */
export const corpusPath = (...parts: string[]): string => repoPath("../shared/corpus", ...parts);
export const examplePath = (...parts: string[]): string => repoPath("../shared/examples", ...parts);
export const faultPath = (...parts: string[]): string => repoPath("../shared/faults", ...parts);
export const hasCorpus = existsSync(corpusPath()) && existsSync(examplePath());

/** A new directory that goes when this process ends. */
export function processDir(): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "kubectl-app-")));
  tellJanitor({ directory });
  return directory;
}

/** A new directory that holds these files, by relative path. One that starts with `#!` is executable. */
export function tempDir(files: Record<string, string | Uint8Array> = {}): string {
  const directory = processDir();
  onCleanUp(() => rmSync(directory, { recursive: true, force: true, maxRetries: 10 }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: typeof content === "string" && content.startsWith("#!") ? 0o755 : 0o644 });
  }
  return directory;
}

export function tempFile(content: string | Uint8Array, name = "app.yaml"): string {
  return join(tempDir({ [name]: content }), name);
}
