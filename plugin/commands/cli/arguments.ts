import { parseDuration } from "../../../shared/duration.ts";
import { didYouMean, InputError } from "../../app/errors.ts";
import type { Args, Command, Flag, Flags } from "./command.ts";
import { flagsOf } from "./flags.ts";
import type { Line } from "./line.ts";
import { FALSE, longName, NEGATED, TRUE, usualSpelling } from "./spelling.ts";

const NAMESPACE = /^([a-z\d]([a-z\d-]{0,61}[a-z\d])?)?$/;
/** Node's timers fire at once when asked to wait any longer. */
const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** What `text` means as a value of the flag spelled `name`. */
function parseValue(name: string, text: string, { type, choices }: Flag): string | number | boolean {
  function refuse(expected: string, candidates: readonly string[] = []): never {
    throw new InputError(`${name} takes ${expected}, not "${text}"${didYouMean(text, candidates)}`);
  }

  if (type === "boolean" && (TRUE.test(text) || FALSE.test(text))) return TRUE.test(text);
  const allowed = type === "boolean" ? [...(choices ?? []), "true", "false"] : choices;
  if (allowed && !allowed.includes(text)) refuse(allowed.join(", ").replace(/, (?!.*,)/, " or "), allowed);
  if (type === "boolean") return text !== "none";
  if (name === "--namespace" && !NAMESPACE.test(text)) refuse("a name of lower-case letters, digits and dashes");
  if (type === "integer") return /^\+?\d{1,15}$/.test(text) ? Number(text) : refuse("a whole number");
  if (type !== "duration") return text;
  const withUnit = name === "--request-timeout" && /^\d+$/.test(text) ? `${text}s` : text;
  const duration = parseDuration(withUnit) ?? refuse("a duration with a unit, such as 90s, 5m or 1h30m");
  return name.endsWith("timeout") ? Math.min(duration, LONGEST_TIMEOUT) : duration;
}

function fieldValue(name: string, texts: string[], flag: Flag): unknown {
  const values = texts.map((text) => parseValue(name, text, flag));
  if (flag.type === "list") return values;
  // As in kubectl the last one counts, and `-n ""` is no `-n`.
  const last = values.at(-1);
  if (last !== undefined && (last !== "" || flag.keepsEmpty)) return last;
  if (flag.default !== undefined) return parseValue(name, String(flag.default), flag);
  return flag.type === "boolean" && !flag.keepsEmpty ? false : undefined;
}

export function flagValues(flags: Flags, { texts }: Line): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(flags).map(([field, flag]) => [field, fieldValue(longName(field), texts[field] ?? [], flag)]),
  );
}

function unknownFlag(typed: string, flags: Flags): string {
  const known = Object.entries(flags).flatMap(([field, flag]) => [usualSpelling(field, flag), longName(field)]);
  return `unknown flag ${typed}${didYouMean(typed, typed.startsWith("--") ? known : [])}`;
}

/** An error for a word that was probably meant as a flag's value, and would otherwise be taken for an app's name. */
function strayWord({ flags }: Command, positionals: string[], { uses }: Line): string | undefined {
  const file = positionals.find((word) => /\.(ya?ml|json)$/.test(word));
  if (file && flags.filename) return `unexpected argument "${file}"; each file needs its own -f`;
  const use = uses.find(({ flag, next = "" }) => flag?.choices?.includes(next));
  return use && `write "${use.typed}=${use.next}", or put a NAME of "${use.next}" before the flag`;
}

/** The arguments for a command's handler, checked and typed. */
export function argumentsOf(command: Command, line: Line): Args<Flags> {
  function refuse(problem: string): never {
    throw new InputError(`${problem}\nSee "kubectl app ${command.name} --help".`);
  }

  const flags = flagsOf(command);
  for (const { typed, flag, text } of line.uses) {
    if (!flag) refuse(unknownFlag(typed, flags));
    if (text === undefined) refuse(`${typed} needs a value`);
    // Only true and false have an opposite, so `--no-dry-run=server` is refused.
    if (NEGATED.test(typed)) parseValue(typed, text, { ...flag, choices: undefined });
  }
  const values = flagValues(flags, line);

  const [usage = "", trailingUsage] = command.usage?.split(/ \[?-- /) ?? [];
  const positionals = trailingUsage ? line.words : [...line.words, ...line.trailing];
  const stray = strayWord(command, positionals, line);
  if (stray) refuse(stray);
  const slots = usage.split(" ").filter(Boolean);
  const missing = slots.filter((slot) => !slot.startsWith("["))[positionals.length];
  if (missing) refuse(`${command.name} needs ${missing}`);
  const extra = usage.includes("...") ? undefined : positionals[slots.length];
  if (extra !== undefined) refuse(`unexpected argument "${extra}"${trailingUsage ? "; put a command after --" : ""}`);
  if (command.usage?.includes(" -- ") && line.trailing.length === 0)
    refuse(`${command.name} needs -- ${trailingUsage}`);

  for (const [field, { required }] of Object.entries(command.flags)) {
    if (required && String(values[field] ?? "") === "") refuse(`${command.name} needs ${longName(field)}`);
  }
  return { ...values, positionals, trailing: trailingUsage ? line.trailing : [] } as Args<Flags>;
}
