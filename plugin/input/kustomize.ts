import { execFile } from "node:child_process";
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { load, YAML11_SCHEMA } from "js-yaml";
import { isRecord } from "../../shared/json.ts";
import { decodeText } from "../../shared/text.ts";
import { InputError } from "../app/errors.ts";
import { outputWithoutCredentials, withoutCredentials } from "./credentials.ts";
import { MAX_BYTES, tooLarge } from "./limits.ts";

/** From these words on, kustomize's errors repeat its input, a Secret's values too. */
const QUOTATION = /(map\[|literal sources?|invalid utf8|is not a valid key name|\{"|unmarshal errors).*/s;

export async function buildKustomization(
  directory: string,
  env: NodeJS.ProcessEnv,
  warn: (text: string) => void,
): Promise<Buffer> {
  try {
    const options = { env, encoding: "buffer", maxBuffer: MAX_BYTES } as const;
    const { stdout, stderr } = await promisify(execFile)("kubectl", ["kustomize", "--", directory], options);
    const warnings = outputWithoutCredentials(stderr.toString(), directory).split("\n");
    for (const line of warnings) if (line) warn(line.replace(/^(# )?Warning: /, ""));
    return stdout;
  } catch (error) {
    const { code, stderr } = error as { code?: string | number; stderr?: Buffer };
    if (code === "ENOENT") throw new InputError("-k runs kubectl, which is not on the PATH");
    if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") throw tooLarge(withoutCredentials(directory));
    const reason = String(stderr || code)
      .trim()
      .replace(/^error: /m, "");
    const shown = reason.replace(QUOTATION, '$1... ("kubectl kustomize" shows the rest, which may hold secrets)');
    const failure = outputWithoutCredentials(shown, directory);
    throw new InputError(`${withoutCredentials(directory)}: kustomize failed: ${failure}`);
  }
}

/** kustomize takes these for addresses, even where a directory has that name. */
const ADDRESS = /^(git::|[a-z]+:\/\/|[\w.-]+@|github\.com[/:])/i;
const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/** The fields whose entries are files or other kustomizations, and those whose entries may be patch files. */
const BASE_FIELDS = /^(resources|bases|components|generators|transformers|validators)$/i;
const PATCH_FIELDS = /^(patches|patchesStrategicMerge|patchesJson6902|replacements)$/i;

export function kustomizationIn(directory: string): string | undefined {
  return KUSTOMIZATION_FILES.map((name) => join(directory, name)).find((path) => existsSync(path));
}

/** The paths and addresses that a directory's kustomization names. An entry of several lines is inline YAML. */
function entriesOf(directory: string): { bases: string[]; patches: string[] } {
  const file = kustomizationIn(directory);
  const kustomization = file ? load(decodeText(readFileSync(file)), { json: true, schema: YAML11_SCHEMA }) : {};
  const pathsIn = (fields: RegExp): string[] =>
    Object.entries(isRecord(kustomization) ? kustomization : {})
      .flatMap(([field, entries]) => (fields.test(field) ? entries : []))
      .map((entry) => (isRecord(entry) ? entry.path : entry))
      .filter((path): path is string => typeof path === "string" && !path.includes("\n"));
  return { bases: pathsIn(BASE_FIELDS), patches: pathsIn(PATCH_FIELDS) };
}

/**
 * Whether a kustomization, or anything that it builds on, comes from the network. The built text does not say which
 * part did, and a remote component can patch any object.
 */
export function hasRemoteBase(target: string, from = ".", seen = new Set<string>()): boolean {
  if (ADDRESS.test(target) || !existsSync(resolve(from, target))) return true;
  const directory = realpathSync(resolve(from, target));
  if (seen.has(directory)) return false;
  seen.add(directory);
  try {
    const { bases, patches } = entriesOf(directory);
    return patches.some((path) => ADDRESS.test(path)) || bases.some((base) => hasRemoteBase(base, directory, seen));
  } catch {
    // kustomize could read it and we cannot, so it may name anything.
    return true;
  }
}
