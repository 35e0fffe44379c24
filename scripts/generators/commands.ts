import type { Command, Flag } from "../../plugin/commands/cli/command.ts";
import { GLOBAL_FLAGS, IGNORED_FLAGS } from "../../plugin/commands/cli/flags.ts";
import { flagDescription, flagSyntax, synopsis } from "../../plugin/commands/cli/help.ts";
import { usualSpelling } from "../../plugin/commands/cli/spelling.ts";
import { loadCommands } from "../../plugin/commands/index.ts";
import { table } from "./markdown.ts";

const COMMANDS = await loadCommands();

function flagTable(flags: Record<string, Flag>): string {
  const rows = Object.entries(flags).map(([field, flag]) => [
    `\`${flagSyntax(field, flag)}\``,
    flagDescription(flag).replace(/[*<]/g, "\\$&"),
  ]);
  return rows.length > 0 ? table(["Flag", "Meaning"], rows) : "";
}

function section(command: Command): string {
  const examples = command.examples.map(([purpose, line]) => `# ${purpose}\n${line}`).join("\n\n");
  const parts = [`## ${command.name}`, `\`${synopsis(command)}\``, `${command.summary}.`];
  return [...parts, `\`\`\`sh\n${examples}\n\`\`\``, flagTable(command.flags)].filter(Boolean).join("\n\n");
}

export function commandReference(): Record<string, string> {
  const index = COMMANDS.map(({ name, summary }) => [`[${name}](#${name.replaceAll(" ", "-")})`, summary]);
  const ignored = Object.entries(IGNORED_FLAGS).map(([field, flag]) => `\`${usualSpelling(field, flag)}\``);
  const page = `<!-- Written by \`npm run generate\` from plugin/commands/. -->

# Commands

${table(["Command", "Does"], index)}

${COMMANDS.map(section).join("\n\n")}

## Flags of every command

${flagTable(GLOBAL_FLAGS)}

These are accepted as in kubectl, and ignored: ${ignored.join(", ")}.

Flags are spelled as in kubectl (\`-nprod\`, \`-n=prod\`, \`-Rf dir\`, \`--wait=false\`) and may stand anywhere after
\`kubectl app\`; kubectl itself takes no flag before a plugin's name. A duration has a unit: \`90s\`, \`1h30m\`, \`30d\`.

## Exit codes

| Code | Meaning |
| --- | --- |
| 0 | Success |
| 1 | The command failed. From \`diff\`: there are differences |
| 2 | The command line or the input is wrong. From \`diff\`: any error |
| 3 | From \`harden\`: locked down, but [not proved](harden.md#proof-and-exit-code) |
| 130 | Interrupted |

## Output

Results go to standard output; progress, warnings and errors go to standard error. Colour is used only on a terminal,
and not when \`NO_COLOR\` is set. Control characters in logs, events and names are printed as escapes.
\`KUBECTL_APP_DEBUG=1\` adds a stack trace to an error.

## Shell completion

If kubectl's own completion is set up (see \`kubectl completion --help\`), it
finds \`kubectl_complete-app\` on the \`PATH\` and completes commands, flags, app names, namespaces and contexts.
\`kubectl_complete-app-webhook\` does the same after \`kubectl app webhook\`.
`;
  return { "docs/reference/commands.md": page };
}
