import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { type Commands, ok, type Result, type Running, tempDir } from "../harness/index.ts";

/** In milliseconds. */
export async function timed(command: () => Promise<Result>): Promise<number> {
  const started = performance.now();
  await ok(command());
  return performance.now() - started;
}

/** Of all its threads so far, in microseconds. */
export function processorTime({ child }: Running): number {
  const threads = `/proc/${child.pid}/task`;
  const nanoseconds = (id: string): number => Number.parseInt(readFileSync(`${threads}/${id}/schedstat`, "utf8"), 10);
  return readdirSync(threads).reduce((sum, id) => sum + nanoseconds(id), 0) / 1000;
}

function highWaterMark(status: string): number {
  return Number(/VmHWM:\s*(\d+)/.exec(status)?.[1]) / 1024;
}

/** Resident, in MiB. */
export function peakMemory({ child }: Running): number {
  return highWaterMark(readFileSync(`/proc/${child.pid}/status`, "utf8"));
}

export interface Cost {
  time: number;
  memory: number;
}

/** Runs the plugin with a hook that copies out its status as it exits. */
export async function costOf({ app }: Commands, args: string[]): Promise<Cost> {
  const directory = tempDir({
    "hook.cjs": `const fs = require("node:fs");
      process.on("exit", () => fs.writeFileSync(__dirname + "/status", fs.readFileSync("/proc/self/status")));`,
  });
  const time = await timed(() => app(args, { env: { NODE_OPTIONS: `--require=${join(directory, "hook.cjs")}` } }));
  return { time, memory: highWaterMark(readFileSync(join(directory, "status"), "utf8")) };
}

/** Sixteen at a time. */
export async function repeat(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  await pLimit(16).map(Array.from({ length: count }), (_, index) => work(index));
}
