// Helm 4 runs this as the post-renderer `kubectl-app`. It is `kubectl app post-render`, but for how it fails.
import { spawnSync } from "node:child_process";
import { ownCommand } from "./system/own-files.ts";

const [program, ...args] = ownCommand("post-render", ...process.argv.slice(2));
const { status, stdout, stderr } = spawnSync(program, args, {
  stdio: ["inherit", "pipe", "pipe"],
  encoding: "utf8",
  maxBuffer: Infinity,
});

// Of a plugin that fails, Helm says only "exited with error". So the error is printed as text tagged as a number:
// that is invalid YAML, for which Helm stops before it installs anything, and quotes the text.
process.stdout.write(status === 0 ? stdout : `kubectl-app: !!int ${JSON.stringify(`\n\n${stderr}\n`)}\n`);
