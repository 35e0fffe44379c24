import { didYouMean, InputError } from "../../app/errors.ts";
import { commandsUnder, loadCommands } from "../index.ts";
import { argumentsOf } from "./arguments.ts";
import type { Args, Command, Flags } from "./command.ts";
import { flagsOf } from "./flags.ts";
import { type Line, splitLine } from "./line.ts";

/** A command to run, or the topic to show help on: "", "webhook", "apply", "options". */
type Invocation = { command: Command; args: Args<Flags> } | { help: string };

/** Flags may come first, and only a command's own flags say which words are their values: so each candidate is tried. */
export async function findCommand(argv: readonly string[]): Promise<{ command?: Command; line: Line }> {
  const candidates = commandsUnder([]).filter((name) => name.split(" ").every((word) => argv.includes(word)));
  // "refresh install" is tried before "refresh".
  const longestFirst = (await loadCommands(candidates)).sort(
    (a, b) => b.name.split(" ").length - a.name.split(" ").length,
  );
  for (const command of longestFirst) {
    const line = splitLine(argv, flagsOf(command));
    const { length } = command.name.split(" ");
    const name = line.words.splice(0, length);
    // The command's name may itself come after `--`.
    name.push(...line.trailing.splice(0, length - name.length));
    if (name.join(" ") === command.name) return { command, line };
  }
  return { line: splitLine(argv, flagsOf()) };
}

function helpTopic(words: string[]): string {
  const topic = words.join(" ");
  if (topic === "options" || commandsUnder(words).length > 0) return topic;
  const group = commandsUnder(words.slice(0, 1)).length > 0 ? words.slice(0, 1) : [];
  const typed = words.slice(0, group.length + 1).join(" ");
  const siblings = commandsUnder(group).flatMap((name) => name.split(" ")[group.length] ?? []);
  const nested = commandsUnder([]).filter((name) => name.endsWith(` ${typed}`));
  const questions = nested.map((name) => `did you mean "${name}"?`).join(" Or ");
  const suggestion = questions ? `; ${questions}` : didYouMean(words[group.length] ?? "", siblings);
  throw new InputError(`unknown command "${typed}"${suggestion}\nSee "${["kubectl app", ...group].join(" ")} --help".`);
}

export async function parseCommandLine(argv: readonly string[]): Promise<Invocation> {
  const { command, line } = await findCommand(argv);
  if (command) return line.texts.help?.length ? { help: command.name } : { command, args: argumentsOf(command, line) };
  const words = [...line.words, ...line.trailing];
  const unknown = line.uses.filter(({ flag }) => !flag).map(({ typed }) => typed);
  if (unknown.includes("--version")) return parseCommandLine(["version", "--client"]);
  if (words.length > 0) return { help: helpTopic(words[0] === "help" ? words.slice(1) : words) };
  if (unknown.length > 0) throw new InputError(`${unknown[0]} needs a command\nSee "kubectl app --help".`);
  return { help: "" };
}
