import { existsSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { load, YAMLException } from "js-yaml";
import { isRecord } from "../../json.ts";
import { decodeText } from "../../text.ts";
import { ConnectionError, messageOf } from "../errors.ts";

export type Section = "cluster" | "context" | "user";

/** A cluster, context or user, in the file's own field names. Its paths are relative to `file`. */
export interface KubeconfigEntry {
  name: string;
  file: string;
  fields: Record<string, unknown>;
}

export interface Kubeconfig extends Record<Section, Map<string, KubeconfigEntry>> {
  currentContext?: string;
}

export function cannotRead(what: string, error: unknown): ConnectionError {
  const reason = /^E[A-Z]+: ([^,]+)/.exec(messageOf(error))?.[1] ?? messageOf(error);
  return new ConnectionError(`cannot read ${what}: ${reason}`);
}

export function readDocument(file: string): Record<string, unknown> {
  let document: unknown;
  try {
    const text = decodeText(readFileSync(file));
    document = /^\s*[^\s#]/m.test(text) ? (load(text, { json: true }) ?? {}) : {};
  } catch (error) {
    if (!(error instanceof YAMLException)) throw cannotRead(`the kubeconfig ${file}`, error);
    // The parser's own message quotes the lines around the fault, and those may hold a token.
    const line = error.mark ? `:${error.mark.line + 1}` : "";
    throw new ConnectionError(`${file}${line}: the kubeconfig is not valid YAML`);
  }
  if (!isRecord(document)) throw new ConnectionError(`${file} is not a kubeconfig`);
  return document;
}

/** Each entry's `fields` is part of the document, not a copy. */
export function sectionEntries(document: Record<string, unknown>, section: Section, file: string): KubeconfigEntry[] {
  const list = document[`${section}s`] ?? [];
  if (!Array.isArray(list) || !list.every(isRecord)) {
    throw new ConnectionError(`${file}: "${section}s" must be a list of named entries`);
  }
  return list.map(({ name, [section]: fields }) => ({ name: `${name}`, file, fields: isRecord(fields) ? fields : {} }));
}

function filesOf(explicit: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (explicit) return [explicit];
  // As for kubectl, only the environment names the home. A pod's user may have none.
  const home = env.HOME ?? env.USERPROFILE;
  const listed = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : home ? [join(home, ".kube", "config")] : [];
  return listed.filter((file) => existsSync(file));
}

/**
 * Merges as kubectl does: the first entry of a name wins, and so does the first current context. The client library
 * takes the last context, and throws on a repeated name, a missing or empty file, and an entry that is incomplete.
 */
export function loadKubeconfig(explicit: string | undefined, env: NodeJS.ProcessEnv): Kubeconfig {
  const merged: Kubeconfig = { cluster: new Map(), context: new Map(), user: new Map() };
  for (const file of filesOf(explicit, env).map((path) => resolve(path))) {
    const document = readDocument(file);
    merged.currentContext ||= `${document["current-context"] ?? ""}`;
    for (const section of ["cluster", "context", "user"] as const) {
      for (const entry of sectionEntries(document, section, file)) {
        if (!merged[section].has(entry.name)) merged[section].set(entry.name, entry);
      }
    }
  }
  return merged;
}
