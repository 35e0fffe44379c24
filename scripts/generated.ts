import { commandReference } from "./generators/commands.ts";
import { manifests } from "./generators/manifests.ts";
import { jsonSchemas } from "./generators/schemas.ts";
import { workloadReference } from "./generators/workload.ts";

/** The text of each file, by its path in the repository. */
export type Files = Record<string, string>;

/** They run after a build, and give the same text on every machine. */
const GENERATORS: (() => Files | Promise<Files>)[] = [commandReference, manifests, workloadReference, jsonSchemas];

export async function generatedFiles(): Promise<Files> {
  return Object.assign({}, ...(await Promise.all(GENERATORS.map((generate) => generate()))));
}
