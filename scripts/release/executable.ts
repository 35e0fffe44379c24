import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { transform } from "esbuild";
import manifest from "../../package.json" with { type: "json" };
import { bundle, withFastYamlState, withPlainHelpWidth } from "../bundle.ts";
import { helmPlugin } from "../helm-plugin.ts";
import { withoutExpressExtras } from "../webhook-bundle.ts";
import type { Entries } from "./archive.ts";
import { OS } from "./node.ts";

const SEA_FUSE = "NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2";

export function executableName(os = OS): string {
  return `${manifest.name}${os === "windows" ? ".exe" : ""}`;
}

/** Node 20 runs only CommonJS from an executable, and the bundler splits only ES modules. So each chunk is converted. */
async function writeChunks(outdir: string): Promise<string[]> {
  const sources = await bundle({
    entryPoints: ["scripts/release/programs.ts"],
    outdir,
    splitting: true,
    banner: {},
    define: { "import.meta.url": "__fileUrl" },
    plugins: [withPlainHelpWidth, withFastYamlState, withoutExpressExtras],
  });
  const conversion = { format: "cjs", minify: true, supported: { "dynamic-import": false } } as const;
  for (const file of readdirSync(outdir).map((name) => join(outdir, name))) {
    writeFileSync(file, (await transform(readFileSync(file), conversion)).code);
  }
  return sources;
}

/** Builds it in `directory`, after a build of dist/. `sources` are the files whose code it holds. */
export async function buildExecutable(directory: string): Promise<{ executable: Buffer; sources: string[] }> {
  const chunks = join(directory, "chunks");
  const sources = await writeChunks(chunks);
  await bundle({ entryPoints: { main: "scripts/release/loader.ts" }, outdir: directory, format: "cjs", banner: {} });
  const carried = readdirSync("dist").filter((name) => name.endsWith(".br"));
  const assets = Object.fromEntries([
    ...readdirSync(chunks)
      .sort()
      .map((name) => [`./${name}`, join(chunks, name)]),
    ...carried.sort().map((name) => [name, resolve("dist", name)]),
  ]);
  // The blob records the script's path, so that is relative. V8's code cache would differ from run to run.
  const config = { main: "main.js", output: "sea.blob", assets, disableExperimentalSEAWarning: true };
  writeFileSync(join(directory, "sea.json"), JSON.stringify(config));

  const run = (program: string, ...args: string[]): unknown =>
    execFileSync(program, args, { cwd: directory, stdio: "pipe" });
  const file = join(directory, executableName());
  run(process.execPath, "--experimental-sea-config", "sea.json");
  writeFileSync(file, readFileSync(process.execPath), { mode: 0o755 });
  if (OS === "darwin") run("codesign", "--remove-signature", file);
  const injection = [
    file,
    "NODE_SEA_BLOB",
    "sea.blob",
    "--sentinel-fuse",
    SEA_FUSE,
    "--macho-segment-name",
    "NODE_SEA",
  ];
  run(process.execPath, resolve("node_modules/postject/dist/cli.js"), ...injection);
  if (OS === "darwin") run("codesign", "--sign", "-", file);
  return { executable: readFileSync(file), sources };
}

/** Stands for one of the package's other programs. It is a script since krew unpacks no links. */
function launcher(name: string): Entries {
  if (OS === "windows") return { [`${name}.cmd`]: { content: `@"%~dp0${executableName()}" ${name} %*\r\n` } };
  const content = `#!/bin/sh\nexec "\${0%/*}/${executableName()}" ${name} "$@"\n`;
  return { [name]: { content, isProgram: true } };
}

/** What the executable's archive holds. */
export function archiveEntries(executable: Buffer, notices: string): Entries {
  const others = Object.keys(manifest.bin).filter((name) => name !== manifest.name);
  const copied = [...readdirSync("schemas").map((name) => `schemas/${name}`), ...["LICENSE"].filter(existsSync)];
  return {
    [executableName()]: { content: executable, isProgram: true },
    ...Object.assign({}, ...others.map(launcher)),
    ...Object.fromEntries(copied.map((path) => [path, { content: readFileSync(path) }])),
    // By the PATH, so that a copy of it outlasts an upgrade by krew, which moves the executable.
    "dist/helm-kubectl-app/plugin.yaml": { content: helmPlugin(manifest.name, "helm-kubectl-app") },
    "THIRD-PARTY-NOTICES.txt": { content: notices },
  };
}
