import { createHash } from "node:crypto";
import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";

export interface Entry {
  content: Buffer | string;
  isProgram?: boolean;
}

/** By path, with "/" on every system. */
export type Entries = Record<string, Entry>;

export function sha256(content: Buffer | string): string {
  return createHash("sha256").update(content).digest("hex");
}

function parentsOf(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === "." ? [] : [parent, ...parentsOf(parent)];
}

/** Holds nothing of the machine that made it: no time, owner or umask. npm's tarballs list no directories. */
export function tar(entries: Entries, { listsDirectories = true } = {}): Promise<Buffer> {
  const archive = pack();
  const mtime = new Date(0);
  for (const name of [...new Set(Object.keys(entries).flatMap((path) => [path, ...parentsOf(path)]))].sort()) {
    const entry = entries[name];
    if (entry) archive.entry({ name, mtime, mode: entry.isProgram ? 0o755 : 0o644 }, entry.content);
    else if (listsDirectories) archive.entry({ name: `${name}/`, mtime, mode: 0o755, type: "directory" });
  }
  archive.finalize();
  return buffer(archive as unknown as AsyncIterable<Buffer>);
}
