import type { ConnectionFlags } from "../../../shared/kube/credentials/context.ts";
import type { CommandSession } from "./session.ts";

export interface Flag {
  /** A `list` repeats and is never undefined. A `duration` ("90s", "5m") arrives in milliseconds. */
  type: "boolean" | "string" | "list" | "integer" | "duration";
  describe: string;
  short?: string;
  /** As a user would type it. A boolean is false unless this says otherwise, and is then shown as `--no-NAME`. */
  default?: string | boolean;
  choices?: readonly string[];
  required?: boolean;
  /** Keeps an empty or false value apart from a flag that was not given, which is then `undefined`. */
  keepsEmpty?: boolean;
  /** For a `--timeout` that starts again at each step. Otherwise it is the deadline for all the command's requests. */
  isPerStep?: boolean;
}

/** By field name: `failFast` is `--fail-fast`. */
export type Flags = Record<string, Flag>;

export interface GlobalArgs extends ConnectionFlags {
  namespace?: string;
  warningsAsErrors?: boolean;
}

interface Words {
  /** The words that are not flags, in the order of `usage`. */
  positionals: string[];
  /** The words after `--`, for a command whose `usage` has one. */
  trailing: string[];
}

interface Types {
  boolean: boolean;
  string: string;
  list: string[];
  integer: number;
  duration: number;
}

type Value<F extends Flag> = F extends { type: "string"; choices: readonly (infer Choice)[] }
  ? Choice
  : Types[F["type"]];
type AlwaysSet = { type: "boolean" | "list" } | { default: string } | { required: true };

/** What a handler gets: a field for each of its flags, kubectl's flags, and the other words. */
export type Args<F extends Flags> = GlobalArgs &
  Words & { [Field in keyof F]: F[Field] extends AlwaysSet ? Value<F[Field]> : Value<F[Field]> | undefined };

export interface Definition<F extends Flags = Flags> {
  /** Its positionals: "NAME [REVISION]", "[NAMESPACE...]", "NAME -- COMMAND". */
  usage?: string;
  summary: string;
  /** Pairs of what it is for and the command line. */
  examples: [string, string][];
  flags: F;
  /** What its first positional names, for shell completion. */
  completes?: "app" | "namespace";
  /** The exit code of a failure, where 1 means something else. */
  failureCode?: number;
  /** Its output is piped into kubectl, so a failure prints nothing there, not even with `-o json`. */
  printsManifests?: boolean;
  /** Resolves with the exit code. */
  run(args: Args<F>, session: CommandSession): Promise<number>;
}

/** A definition under its name in the index: "apply", or "webhook install". */
export type Command = Definition & { name: string };

/** Gives `run` the argument type that follows from `flags`. */
export function defineCommand<const F extends Flags>(definition: Definition<F>): Definition {
  return definition as Definition;
}
