import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { fileURLToPath } from "node:url";

const steps: (() => unknown)[] = [];
let janitor: Socket | undefined;

/** Registers a step for `cleanUp`, which runs after each test file. */
export function onCleanUp(step: () => unknown): void {
  steps.push(step);
}

/** Undoes everything that this process set up, newest first. */
export async function cleanUp(): Promise<void> {
  for (let step = steps.pop(); step; step = steps.pop()) await step();
}

/** No handler runs on SIGKILL, so a second process keeps the list and acts when its input closes. */
export function tellJanitor(news: { started?: number; ended?: number; directory?: string }): void {
  if (!janitor) {
    const script = fileURLToPath(new URL("janitor.mjs", import.meta.url));
    const child = spawn(process.execPath, [script], { detached: true, env: {}, stdio: ["pipe", "ignore", "ignore"] });
    child.unref();
    janitor = (child.stdin as Socket).unref();
  }
  janitor.write(`${JSON.stringify(news)}\n`);
}
