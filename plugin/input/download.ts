import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../shared/kube/errors.ts";
import { InputError } from "../errors.ts";
import { readBytes } from "./bytes.ts";

export async function download(address: string, _env: NodeJS.ProcessEnv): Promise<{ file: string; bytes: Buffer }> {
  if (!URL.canParse(address)) throw new InputError("-f starts like a URL, and is not a valid one");
  const url = new URL(address);
  // The user and the query may hold a token.
  const file = url.origin + url.pathname;
  for (let attempt = 1; ; attempt++) {
    let reason: string;
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(60_000) });
      if (response.ok && response.body) return { file, bytes: await readBytes(response.body, file) };
      reason = `the server answered ${response.status}`;
      if (response.status < 500) throw new InputError(`${file} cannot be read: ${reason}`);
    } catch (error) {
      if (error instanceof InputError) throw error;
      reason = messageOf((error as Error).cause ?? error);
    }
    if (attempt === 3) throw new InputError(`${file} cannot be read: ${reason}`);
    await sleep(500);
  }
}
