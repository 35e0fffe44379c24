// Where the plugin's own files are: in the npm package, or in and beside the single executable.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { getAsset, isSea } from "node:sea";
import { fileURLToPath } from "node:url";

/** The build puts this code in a chunk, one level below dist/. */
function builtPath(name: string): string {
  return fileURLToPath(new URL(`../${name}`, import.meta.url));
}

/** A path below the root of the package, or of the executable's archive. */
export function installedPath(path: string): string {
  return join(isSea() ? dirname(process.execPath) : builtPath(".."), path);
}

/** A file that the build wrote to dist/. The executable holds a copy. */
export function readBuiltFile(name: string): Buffer {
  return isSea() ? Buffer.from(getAsset(name)) : readFileSync(builtPath(name));
}

/** The command line that runs this very plugin. */
export function ownCommand(...args: string[]): [program: string, ...args: string[]] {
  return [process.execPath, ...(isSea() ? [] : [builtPath("kubectl-app.js")]), ...args];
}
