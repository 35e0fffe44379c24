import { rmSync, writeFileSync } from "node:fs";
import type { BuildOptions } from "esbuild";
import { bundle, withFastYamlState, withPlainHelpWidth } from "./bundle.ts";
import { writeDeclarations } from "./declarations.ts";
import { helmPlugin } from "./helm-plugin.ts";
import { licenceNotices } from "./notices.ts";
import { withoutExpressExtras, writeCompressed } from "./webhook-bundle.ts";

/** Writes dist/. Resolves with the source files of which some code is there. */
export async function buildDist(): Promise<string[]> {
  const bundled: string[] = [];

  async function write(options: BuildOptions): Promise<void> {
    bundled.push(...(await bundle(options)));
  }

  rmSync("dist", { recursive: true, force: true });
  // Split, so that a command loads only what it uses.
  await write({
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
  writeFileSync("dist/helm-kubectl-app/plugin.yaml", helmPlugin("node", "$HELM_PLUGIN_DIR/post-render.js"));
  await write({ entryPoints: { index: "shared/index.ts" }, minify: false, banner: {} });
  writeDeclarations("shared/index.ts", "dist/types");
  await write({ entryPoints: { "kubectl-app-webhook": "webhook/main.ts" }, plugins: [withoutExpressExtras] });
  writeCompressed("dist/kubectl-app-webhook.js");
  await write({ entryPoints: { "kubectl-app-refresher": "plugin/refresher.ts" } });
  writeCompressed("dist/kubectl-app-refresher.js");
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices(bundled));
  return bundled;
}
