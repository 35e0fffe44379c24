import { setTimeout as sleep } from "node:timers/promises";
import { NAMESPACES, pathOf } from "../../../shared/kube/resources.ts";
import { printable } from "../../report/output.ts";
import { commandsUnder, loadCommands } from "../index.ts";
import { flagValues } from "./arguments.ts";
import type { Flag, Flags, GlobalArgs } from "./command.ts";
import { GLOBAL_FLAGS } from "./flags.ts";
import type { Line } from "./line.ts";
import { findCommand } from "./parse.ts";
import { usualSpelling } from "./spelling.ts";

/** The directives of cobra's completion protocol: whether the shell should also offer files or directories. */
const FILES = 0;
const NO_FILES = 4;
const DIRECTORIES = 16;

/** A shell that waits longer seems to hang. */
const LOOKUP_TIMEOUT = 4000;
/** Stands in for the unfinished word, to see what the parser takes it for. No real argument can hold it. */
const CURSOR = "\0";
const PATH_FLAGS = /^(filename|policy|kubeconfig|certificateAuthority|clientCertificate|clientKey)$/;

/** Each is a word, or a word, a tab and its description. A directive alone leaves the choice to the shell. */
type Offer = readonly string[] | typeof FILES | typeof DIRECTORIES;

async function fetchNames(kind: string | undefined, line: Line, env: NodeJS.ProcessEnv): Promise<string[]> {
  const flags: GlobalArgs = flagValues(GLOBAL_FLAGS, line);
  if (kind === "context" || kind === "cluster" || kind === "user") {
    const { loadKubeconfig } = await import("../../../shared/kube/credentials/kubeconfig.ts");
    return [...loadKubeconfig(flags.kubeconfig, env)[kind].keys()];
  }
  if (kind !== "app" && kind !== "namespace") return [];
  const { openCluster } = await import("../../../shared/kube/cluster.ts");
  const { client, namespace } = await openCluster(flags, env);
  if (kind === "namespace")
    return (await client.list(pathOf(NAMESPACES))).flatMap(({ metadata }) => metadata.name ?? []);
  const { listApps } = await import("../../inventory/apps.ts");
  return (await listApps(client, namespace)).map(({ owner }) => owner.name);
}

function valueOffer(field: string, { choices, type }: Flag): Offer | undefined {
  if (choices || type === "boolean") return choices ?? ["true", "false"];
  if (field === "kustomize") return DIRECTORIES;
  return PATH_FLAGS.test(field) ? FILES : undefined;
}

function flagOffer(flags: Flags): Offer {
  return Object.entries(flags).flatMap(([field, flag]) =>
    [usualSpelling(field, flag), ...(flag.short ? [`-${flag.short}`] : [])].map((word) => `${word}\t${flag.describe}`),
  );
}

async function commandOffer(words: string[], prefix: string): Promise<Offer> {
  const nextWord = (name: string): string => name.split(" ")[words.length] ?? "";
  const commands = await loadCommands(commandsUnder(words).filter((name) => nextWord(name).startsWith(prefix)));
  const offers = commands.map(({ name, summary }) =>
    name === [...words, nextWord(name)].join(" ") ? `${nextWord(name)}\t${summary}` : nextWord(name),
  );
  // kubectl offers "webhook" by itself, having found kubectl-app-webhook on the PATH.
  return [...new Set(offers)].filter((offer) => offer !== "webhook");
}

async function offerFor(before: string[], prefix: string, env: NodeJS.ProcessEnv): Promise<Offer> {
  const { command, line } = await findCommand(before);
  const names = (kind?: string): Promise<string[]> =>
    Promise.race([fetchNames(kind, line, env).catch(() => []), sleep(LOOKUP_TIMEOUT, [])]);
  const { field, flag } = line.uses.find(({ text }) => text === CURSOR) ?? {};
  if (field && flag) {
    delete line.texts[field];
    return valueOffer(field, flag) ?? names(field);
  }
  if (line.words.pop() !== CURSOR) return [];
  if (prefix.startsWith("-")) return flagOffer({ ...command?.flags, ...GLOBAL_FLAGS });
  if (!command) return commandOffer(line.words[0] === "help" ? line.words.slice(1) : line.words, prefix);
  if (line.words.length > 0 && !/^\S*\.\.\./.test(command.usage ?? "")) return [];
  return (await names(command.completes)).filter((name) => !line.words.includes(name));
}

/** The answer in kubectl's protocol: a line for each candidate, then a directive. */
export async function completionOf(argv: string[], env: NodeJS.ProcessEnv): Promise<string> {
  // In `--output=j` the shell wants the values alone.
  const [, flag = "", prefix = ""] = /^(-[^=]+=)?(.*)$/s.exec(argv.at(-1) ?? "") ?? [];
  const offer = await offerFor([...argv.slice(0, -1), flag + CURSOR], prefix, env);
  if (typeof offer === "number") return `:${offer}\n`;
  const lines = offer.filter((line) => line.startsWith(prefix) && !line.includes("\n"));
  return printable([...lines, `:${NO_FILES}\n`].join("\n"));
}
