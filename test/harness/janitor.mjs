// Outlives the process that started it, however that one ends, and removes what it left. See clean-up.ts.
import { rmSync } from "node:fs";
import { createInterface } from "node:readline";

const pids = new Set();
const directories = [];

for await (const line of createInterface({ input: process.stdin })) {
  const { started, ended, directory } = JSON.parse(line);
  if (started) pids.add(started);
  if (ended) pids.delete(ended);
  if (directory) directories.push(directory);
}
for (const pid of pids) {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // Ctrl-C reached it first.
  }
}
for (const directory of directories) rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
