import { commandReference } from "./generators/commands.ts";

/** The text of each file, by its path in the repository. */
export type Files = Record<string, string>;

/** They run after a build, and give the same text on every machine. */
const GENERATORS: (() => Files | Promise<Files>)[] = [
  // One line each.
  commandReference,
];

export async function generatedFiles(): Promise<Files> {
  return Object.assign({}, ...(await Promise.all(GENERATORS.map((generate) => generate()))));
}
