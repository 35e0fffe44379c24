import { repoPath } from "../files.ts";
import { ok, run } from "../processes.ts";

/** Gives the node an image of busybox and this machine's programs, which land in /usr/local/bin. No user means root. */
export async function loadImage(tag: string, programs: string[], user = ""): Promise<void> {
  await ok(run(repoPath("test/harness/node/cluster"), ["image", tag, user, ...programs]));
}

export async function loadImageArchive(file: string): Promise<void> {
  await ok(run(repoPath("test/harness/node/cluster"), ["archive", file]));
}
