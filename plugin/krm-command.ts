#!/usr/bin/env node
// Installed as `kubectl-app-krm`, for kustomize. kubectl also runs it for `kubectl app krm`, less the word "krm".
process.argv.splice(2, 0, "krm");
await import(new URL("kubectl-app.js", import.meta.url).href);
