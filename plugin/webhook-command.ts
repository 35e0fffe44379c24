#!/usr/bin/env node
// Installed as `kubectl-app-webhook`. kubectl runs the plugin with the longest matching name, so this also gets every
// `kubectl app webhook ...`, less the word "webhook".
import { meansServer } from "./commands/cli/server-words.ts";

const isServer = meansServer(process.argv);
if (!isServer) process.argv.splice(2, 0, "webhook");
await import(new URL(isServer ? "kubectl-app-webhook.js" : "kubectl-app.js", import.meta.url).href);
