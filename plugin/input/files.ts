import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { didYouMean, InputError } from "../app/errors.ts";

const MANIFEST = /\.(json|ya?ml)$/;
/** Argo CD keeps an Application's overrides in these, beside its manifests. */
const ARGO_CD_SOURCE = /^\.argocd-source(-.+)?\.yaml$/;

function isDirectory(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/**
 * kubectl expands patterns itself, since a shell would give the second match no -f. It knows only *, ? and [a-z].
 * A backslash escapes one of these, unless it separates directories.
 */
export async function filesMatching(pattern: string, separator: string = sep): Promise<string[]> {
  const { globSync } = await import("glob");
  const syntax = { dot: true, nobrace: true, noext: true, noglobstar: true, windowsPathsNoEscape: separator === "\\" };
  return globSync(pattern, syntax)
    .filter((path) => !ARGO_CD_SOURCE.test(basename(path)))
    .sort();
}

/** In kubectl's order: by name, each directory in its turn. Links to directories are not followed. */
function manifestsIn(directory: string, recursive: boolean): string[] {
  const entries = readdirSync(directory, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  return entries.flatMap((entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) return recursive ? manifestsIn(path, true) : [];
    if (/^kustomization\.ya?ml$/.test(entry.name)) {
      throw new InputError(`${directory} is a kustomization; read it with -k, not -f`);
    }
    return MANIFEST.test(entry.name) && !ARGO_CD_SOURCE.test(entry.name) ? path : [];
  });
}

/** The files that one -f names: a file, a directory or a pattern. */
export async function listFiles(name: string, recursive: boolean): Promise<string[]> {
  const paths = existsSync(name) ? [name] : await filesMatching(name);
  if (paths.length === 0) {
    const directory = dirname(name);
    const near = didYouMean(basename(name), isDirectory(directory) ? readdirSync(directory).sort() : []);
    throw new InputError(`${name}: no such file or directory${near}`);
  }
  return paths.flatMap((path) => {
    if (!isDirectory(path)) return path;
    const files = manifestsIn(path, recursive);
    if (files.length > 0 || paths.length > 1) return files;
    const hint = recursive ? "" : "; -R reads its directories too";
    throw new InputError(`${path} has no .yaml, .yml or .json file${hint}`);
  });
}
