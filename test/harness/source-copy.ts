import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { repoPath, tempDir } from "./files.ts";

/** What a fresh clone holds, uncommitted changes included. A build there spares the `dist` that other tests run. */
export function sourceCopy(): string {
  const copy = tempDir();
  for (const entry of readdirSync(repoPath())) {
    if (![".git", "node_modules", "dist", "release"].includes(entry))
      cpSync(repoPath(entry), join(copy, entry), { recursive: true });
  }
  return copy;
}
