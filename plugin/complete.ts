#!/usr/bin/env node
// kubectl runs this with the words typed so far, the unfinished one last.
import { completionOf } from "./commands/cli/completion.ts";

void completionOf(process.argv.slice(2), process.env).then((text) => {
  process.stdout.on("error", () => {}).write(text, () => process.exit());
});
