await bundle({ entryPoints: { index: "shared/index.ts" }, minify: false, banner: {} });
writeDeclarations("shared/index.ts", "dist/types");

rmSync("dist", { recursive: true, force: true });
// Split, so that a command loads only what it uses.
await bundle({
  entryPoints: { "kubectl-app": "plugin/main.ts", "kubectl_complete-app": "plugin/complete.ts" },
  splitting: true,
  chunkNames: "chunks/[name]-[hash]",
});
<<<<<<< HEAD
if (existsSync("shared/index.ts")) {
  await bundle({ entryPoints: { index: "shared/index.ts" }, minify: false, banner: {} });
  writeDeclarations("shared/index.ts", "dist/types");
}
// One file, because `webhook install` carries it in a ConfigMap. The top quality would add seconds to each build.
await bundle({ entryPoints: { "kubectl-app-webhook": "webhook/main.ts" } });
const params = { [constants.BROTLI_PARAM_QUALITY]: 9 };
writeFileSync(
  "dist/kubectl-app-webhook.js.br",
  brotliCompressSync(readFileSync("dist/kubectl-app-webhook.js"), { params }),
);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices(bundled));
