import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin, transform } from "esbuild";
import { contentHash } from "./content-hash.ts";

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
export const withPlainHelpWidth: Plugin = {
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
export const withFastYamlState: Plugin = {
  name: "with-fast-yaml-state",
  setup(build): void {
    build.onLoad({ filter: /js-yaml\.mjs$/ }, async ({ path }) => {
      const { code } = await transform(readFileSync(path), { supported: { "object-rest-spread": false } });
      return { contents: code };
    });
  },
};

/** Resolves with the source files of which some code is in the output. */
export async function bundle(options: BuildOptions): Promise<string[]> {
  const { metafile } = await build({
    bundle: true,
    platform: "node",
    target: "node20.19",
    format: "esm",
    outdir: "dist",
    minify: true,
    // The names of chunks follow from their sources' paths, which must not depend on where a link leads.
    preserveSymlinks: true,
    alias: { "whatwg-url": "node:url" },
    banner: {
      js: 'import{createRequire as __createRequire}from"node:module";const require=__createRequire(import.meta.url);',
    },
    ...options,
    define: { CONTENT_HASH: JSON.stringify(contentHash()), ...options.define },
    plugins: [withoutUnusedClient, ...(options.plugins ?? [])],
    metafile: true,
  });
  const inputs = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.entries(inputs));
  return inputs.filter(([, { bytesInOutput }]) => bytesInOutput > 0).map(([file]) => file);
}
