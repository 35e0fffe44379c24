#!/usr/bin/env node
// kubectl takes `kubectl-app-webhook` for a plugin of its own, and asks this for the words after `kubectl app webhook`.
process.argv.splice(2, 0, "webhook");
await import(new URL("kubectl_complete-app.js", import.meta.url).href);
