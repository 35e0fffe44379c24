import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin, transform } from "esbuild";
import { writeDeclarations } from "./declarations.ts";
import { writeHelmPlugin } from "./helm-plugin.ts";
import { licenceNotices } from "./notices.ts";
import { withoutExpressExtras, writeCompressed } from "./webhook-bundle.ts";

const bundled = new Set<string>();

/**
 * The client library's entry loads every generated API class, and its package does not declare that loading them has
 * no effect. Declaring it here lets the bundler keep only what `KubeConfig` needs.
 */
const withoutUnusedClient: Plugin = {
  name: "without-unused-client",
  setup(build): void {
    build.onResolve({ filter: /^\.\.?\// }, ({ path, resolveDir }) => {
      const isClient = resolveDir.includes(join("@kubernetes", "client-node", "dist"));
      return isClient ? { path: join(resolveDir, path), sideEffects: false } : undefined;
    });
  },
};

/**
 * yargs measures text with a library that loads Unicode tables, which adds 25 ms to every command. Our help is
 * ASCII, where width is length.
 */
const withPlainHelpWidth: Plugin = {
  name: "with-plain-help-width",
  setup(build): void {
    build.onResolve({ filter: /^string-width$/ }, ({ path, importer }) =>
      /node_modules.(yargs|cliui)\b/.test(importer) ? { path, namespace: "plain-width" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "plain-width" }, () => ({
      contents: "export default (text) => text.length",
    }));
  },
};

/**
 * js-yaml makes its parser's state by spreading options. Node 20 gives each such object a hidden class of its own, so
 * in a file of many documents every access to the state is slow. Written without the spread, they share one.
 */
const withFastYamlState: Plugin = {
  name: "with-fast-yaml-state",
  setup(build): void {
    build.onLoad({ filter: /js-yaml\.mjs$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path), { supported: { "object-rest-spread": false } });
      return { contents: code };
    });
  },
};

async function bundle(options: BuildOptions): Promise<void> {
  const { metafile } = await build({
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
    ...options,
    plugins: [withoutUnusedClient, ...(options.plugins ?? [])],
    metafile: true,
  });
  for (const { inputs } of Object.values(metafile.outputs)) for (const input of Object.keys(inputs)) bundled.add(input);
}

rmSync("dist", { recursive: true, force: true });
// Split, so that a command loads only what it uses.
await bundle({
  entryPoints: {
    "kubectl-app": "plugin/main.ts",
    "kubectl_complete-app": "plugin/complete.ts",
    "webhook-command": "plugin/webhook-command.ts",
    "krm-command": "plugin/krm-command.ts",
    "helm-kubectl-app/post-render": "plugin/helm-plugin.ts",
    "kubectl_complete-app-webhook": "plugin/complete-webhook.ts",
  },
  plugins: [withPlainHelpWidth, withFastYamlState],
  splitting: true,
  chunkNames: "chunks/[name]-[hash]",
});
writeHelmPlugin("dist/helm-kubectl-app/plugin.yaml");
await bundle({ entryPoints: { index: "shared/index.ts" }, minify: false, banner: {} });
writeDeclarations("shared/index.ts", "dist/types");
await bundle({ entryPoints: { "kubectl-app-webhook": "webhook/main.ts" }, plugins: [withoutExpressExtras] });
writeCompressed("dist/kubectl-app-webhook.js");
await bundle({ entryPoints: { "kubectl-app-refresher": "plugin/refresher.ts" } });
writeCompressed("dist/kubectl-app-refresher.js");
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices(bundled));
