import { rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

const common: BuildOptions = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  format: "esm",
  outdir: "dist",
  minify: true,
  alias: { "whatwg-url": "node:url" },
  banner: {
    js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
  },
};

rmSync("dist", { recursive: true, force: true });
// Split, so that a command loads only what it uses.
await build({
  ...common,
  entryPoints: { "kubectl-app": "plugin/main.ts" },
  splitting: true,
  chunkNames: "chunks/[name]-[hash]",
});
