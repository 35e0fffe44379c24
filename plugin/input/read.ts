import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { InputError } from "../errors.ts";
import type { Session } from "../session.ts";
import type { Document } from "./document.ts";
import { parseDocuments } from "./parse.ts";

export interface InputArgs {
  filename: string[];
  kustomize?: string;
  recursive: boolean;
}

export async function readDocuments(args: InputArgs, session: Session): Promise<Document[]> {
  if (args.filename.length === 0) throw new InputError("there is nothing to read; name the input with -f or -k");
  const documents: Document[] = [];
  for (const name of args.filename) {
    if (name === "-") {
      documents.push(...parseDocuments(await text(session.stdin), { file: "stdin", directory: resolve() }));
      continue;
    }
    const files = statSync(name).isDirectory()
      ? readdirSync(name, { recursive: args.recursive, encoding: "utf8" })
          .filter((entry) => /\.(ya?ml|json)$/.test(entry))
          .sort()
          .map((entry) => join(name, entry))
      : [name];
    for (const file of files) {
      documents.push(...parseDocuments(readFileSync(file, "utf8"), { file, directory: resolve(dirname(file)) }));
    }
  }
  return documents;
}
