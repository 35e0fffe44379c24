// Installs the dependencies if they are missing, then builds. Plain JavaScript: it runs before anything is installed.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const node = (...args) => execFileSync(process.execPath, args, { stdio: "inherit" });

if (!existsSync("node_modules/esbuild")) node(process.env.npm_execpath, "ci", "--include=dev", "--ignore-scripts");
node("--import", "tsx", "scripts/build.ts");
