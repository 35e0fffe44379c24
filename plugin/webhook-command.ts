#!/usr/bin/env node
// Installed as `kubectl-app-webhook`. kubectl runs the plugin with the longest matching name, so this also gets every
// `kubectl app webhook ...`, less the word "webhook". The server is meant only with `--url`: pods run its bundle.
const isServer = process.argv.some((word) => /^--url(=|$)/.test(word));
if (!isServer) process.argv.splice(2, 0, "webhook");
await import(new URL(isServer ? "kubectl-app-webhook.js" : "kubectl-app.js", import.meta.url).href);
