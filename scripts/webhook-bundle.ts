import { readFileSync, writeFileSync } from "node:fs";
import { brotliCompressSync, constants } from "node:zlib";
import type { Plugin } from "esbuild";

/**
 * express always loads these, with tables of every character set and media type: two fifths of the bundle, all of
 * it resident. The webhook reads bodies and sets content types itself.
 */
export const withoutExpressExtras: Plugin = {
  name: "without-express-extras",
  setup(build): void {
    build.onResolve({ filter: /^(body-parser|mime-db)$/ }, ({ path }) => ({ path, namespace: "left-out" }));
    build.onLoad({ filter: /./, namespace: "left-out" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** For the ConfigMap of `webhook install`. The top quality would add seconds to each build. */
export function writeCompressed(file: string): void {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 9 };
  writeFileSync(`${file}.br`, brotliCompressSync(readFileSync(file), { params }));
}
