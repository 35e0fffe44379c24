import { isUtf8 } from "node:buffer";
import { createReadStream, existsSync, readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { isRecord, type Path, toJson } from "../../shared/json.ts";
import { decodeText } from "../../shared/text.ts";
import { InputError, inputErrorOf } from "../app/errors.ts";
import type { Session } from "../app/session.ts";
import { withoutCredentials } from "./credentials.ts";
import type { Document } from "./document.ts";
import { listFiles } from "./files.ts";
import { fullBudget, isSpent, MAX_BYTES, readBytes, tooLarge } from "./limits.ts";
import { applyOverlays } from "./overlays.ts";
import { type Origin, type ParseOptions, parseDocuments } from "./parse.ts";
import { checkPolicies } from "./policies.ts";
import { errorAt, wholeFile } from "./source.ts";

export interface InputArgs {
  filename: string[];
  kustomize?: string;
  recursive: boolean;
}

interface Input extends Origin {
  bytes: Buffer;
}

const WEB_ADDRESS = /^https?:\/\//;
/** How gzip and zip files start. */
const COMPRESSED = /^(1f8b|504b0304)/;

async function readFile(file: string): Promise<Input> {
  const stats = statSync(file);
  // A pipe, as from `<(command)`, has no directory of its own.
  if (!stats.isFile()) return { file, directory: resolve(), bytes: await readBytes(createReadStream(file), file) };
  if (stats.size > MAX_BYTES) throw tooLarge(file);
  return { file, directory: resolve(dirname(file)), bytes: readFileSync(file) };
}

async function stdinOf({ stdin }: Session): Promise<Input> {
  if (stdin.readableEnded) throw new InputError("standard input can be read only once");
  return { file: "stdin", directory: resolve(), bytes: await readBytes(stdin, "stdin") };
}

/** What stands for a file's name in the output of a kustomization. */
export function builtName(kustomize: string): string {
  return `${withoutCredentials(kustomize)} (as built)`;
}

/** The flags that name the same input, safe to print and to store. */
export function inputFlags({ filename, kustomize, recursive }: InputArgs): string[] {
  return [
    ...(kustomize === undefined ? [] : ["-k", withoutCredentials(kustomize)]),
    ...filename.flatMap((source) => ["-f", withoutCredentials(source)]),
    ...(recursive ? ["-R"] : []),
  ];
}

async function* inputsOf({ filename, kustomize, recursive }: InputArgs, session: Session): AsyncGenerator<Input> {
  if (kustomize !== undefined) {
    const { buildKustomization, hasRemoteBase } = await import("./kustomize.ts");
    const bytes = await buildKustomization(kustomize, session.env, session.warn);
    yield { file: builtName(kustomize), directory: resolve(kustomize), isRemote: hasRemoteBase(kustomize), bytes };
  }
  // As in kubectl, `-f a.yaml,b.yaml` names two.
  for (const name of filename.flatMap((value) => (existsSync(value) ? value : value.split(/,(?=[^,])/)))) {
    if (name === "-") {
      yield await stdinOf(session);
    } else if (WEB_ADDRESS.test(name)) {
      const { download } = await import("./download.ts");
      yield { directory: resolve(), isRemote: true, ...(await download(name, session.env)) };
    } else {
      for (const file of await listFiles(name, recursive)) yield await readFile(file);
    }
  }
}

function documentsOf(input: Input, options: ParseOptions): Document[] {
  const { bytes, file } = input;
  if (COMPRESSED.test(bytes.toString("hex", 0, 4))) throw new InputError(`${file} is compressed; unpack it first`);
  const text = decodeText(bytes);
  if (text.includes("\0"))
    throw new InputError(`${file} is not text, or is UTF-16 without a byte order mark; save it as UTF-8`);
  const documents = parseDocuments(text, input, options);
  // Invalid UTF-8 is harmless in a comment. In a value, kubectl would silently store U+FFFD.
  if (!isUtf8(bytes) && documents.some(({ object }) => toJson(object).includes("\ufffd"))) {
    const offset = text.replace(/(?<=^|\s)#.*/g, ({ length }) => " ".repeat(length)).indexOf("\ufffd");
    const problem = "this is not UTF-8 (Windows-1252, perhaps); save the file as UTF-8";
    throw errorAt(wholeFile(file, text), offset < 0 ? text.indexOf("\ufffd") : offset, problem);
  }
  return documents;
}

function asInputError(error: unknown): unknown {
  const { errno, path } = error as NodeJS.ErrnoException;
  const reason = errno === undefined ? undefined : getSystemErrorMap().get(errno)?.[1];
  return reason ? new InputError(`${path ?? "the input"} cannot be read: ${reason}`) : error;
}

/** All the objects that -k and -f name, in that order. There is at least one. */
export async function readDocuments(args: InputArgs, session: Session): Promise<Document[]> {
  const named = [args.kustomize ?? [], args.filename].flat();
  if (named.length === 0) throw new InputError("there is nothing to read; name the input with -f or -k");
  if (named.includes("")) throw new InputError("-f is empty; it takes a file, a directory, a URL or -");
  const budget = fullBudget();
  const files: string[] = [];
  const problems: string[] = [];
  let documents: Document[] = [];
  try {
    for await (const input of inputsOf(args, session)) {
      try {
        files.push(input.file);
        documents = documents.concat(documentsOf(input, { budget, warn: session.warn, keepsEveryObject: true }));
      } catch (error) {
        if (!(error instanceof InputError) || isSpent(budget)) throw error;
        problems.push(error.message);
      }
    }
  } catch (error) {
    throw asInputError(error);
  }
  if (problems.length > 0) throw inputErrorOf(problems);
  if (documents.length === 0) throw new InputError(`there are no objects in ${files.join(", ") || "the input"}`);
  documents = applyOverlays(documents);
  await checkPolicies(documents);
  return documents;
}

/** The objects that another tool pipes in. There may be none. */
export async function readStdin(session: Session, findObjects?: ParseOptions["findObjects"]): Promise<Document[]> {
  const documents = documentsOf(await stdinOf(session), { warn: session.warn, findObjects });
  await checkPolicies(documents);
  return documents;
}

/** One key of a file that holds a map, and no objects. */
export interface MapEntry {
  key: string;
  value: unknown;
  /** "checks.yaml:2:1": where the key stands, or what `path` leads to below it. */
  locate(path: Path): string;
}

export async function readEntries(file: string, session: Session): Promise<MapEntry[]> {
  const entries: Omit<MapEntry, "locate">[] = [];
  const findObjects: ParseOptions["findObjects"] = (root, _, report) => {
    if (root !== null && !isRecord(root)) report([], "expected lines of the form KEY: VALUE");
    return Object.entries(isRecord(root) ? root : {}).map(([key, value]) => {
      entries.push({ key, value });
      return { object: { apiVersion: "", kind: "", metadata: {}, value }, path: [key] };
    });
  };
  const input = await (file === "-" ? stdinOf(session) : readFile(file)).catch((error: unknown) => {
    throw asInputError(error);
  });
  const documents = documentsOf(input, { warn: session.warn, findObjects });
  return entries.map((entry, index) => ({ ...entry, locate: (path) => documents[index]?.locate(path) ?? file }));
}
