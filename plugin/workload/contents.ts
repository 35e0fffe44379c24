import { resolve } from "node:path";
import type { Path } from "../../shared/json.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import type { UnsetVariable } from "../app/app.ts";
import type { Session } from "../app/session.ts";
import { looksSecret, MAX_CONTENT_BYTES, readEnvFile, readTree, TOO_LARGE } from "./disk.ts";
import { DOCKER_CONFIG, pullSecretOf } from "./expand/secrets.ts";
import { checkInRepository } from "./repository.ts";
import type { FileSpec, Keys, ValueSource } from "./schema/data.ts";
import { layerAt } from "./source.ts";
import type { ParsedWorkload } from "./validate.ts";
import { type Content, containerSpecsOf, entriesOf } from "./workload.ts";

export interface ContentOptions {
  /** Unless this is set, `secrets` and `registry` read nothing, and the Secrets come out with empty values. */
  credentials?: boolean;
  /**
   * If given, an unset variable of a Secret is reported here and is no error. Its key stays empty, for the caller to
   * fill.
   */
  onUnset?(variable: UnsetVariable): void;
}

type SecretKey = Pick<UnsetVariable, "secret" | "key">;

function totalSize(contents: Content[]): number {
  return contents.reduce((sum, { bytes }) => sum + bytes.length, 0);
}

/** Reads all that a Workload takes from disk and from the environment, by the node of its spec that asks for it. */
export function readContents(
  workload: ParsedWorkload,
  { credentials, onUnset }: ContentOptions,
  { env, warn }: Pick<Session, "env" | "warn">,
): Map<object, Content[]> {
  const { spec, source, namespace, report, describe } = workload;
  const contents = new Map<object, Content[]>();

  /** Whoever serves a remote document could otherwise have any file or variable sent to a pod of theirs. */
  function mayRead(field: Path): boolean {
    const { isRemote } = layerAt(source, ["spec", ...field]);
    const fix = "save it and apply the file, or set this field in a further -f";
    if (isRemote) report(field, `is in a download, which may not read from this machine; ${fix}`);
    return !isRemote;
  }

  function readPath(field: Path, path: string, read: (file: string) => Content[]): Content[] {
    const file = resolve(layerAt(source, ["spec", ...field]).directory, path);
    try {
      if (!mayRead(field)) return [];
      checkInRepository(file, env);
      return read(file);
    } catch (error) {
      report(field, `cannot use ${file}: ${messageOf(error).replace(/^E[A-Z]+: (.*), \w+ '.*'$/s, "$1")}`);
      return [];
    }
  }

  function readVariable(field: Path, variable: string, target?: SecretKey): Content[] {
    if (!mayRead(field)) return [];
    const value = Object.hasOwn(env, variable) ? env[variable] : undefined;
    // A CI system gives an empty variable for a secret that it does not have.
    if (value) return [{ bytes: Buffer.from(value) }];
    const problem = `needs the variable ${variable}, which is ${value === "" ? "empty" : "not set"}`;
    if (target && onUnset) onUnset({ ...target, namespace, variable, problem: describe(field, problem) });
    else report(field, problem);
    return [];
  }

  function readValue(at: Path, written: ValueSource | string, target?: SecretKey): Content[] {
    if (typeof written === "string") return [{ bytes: Buffer.from(written) }];
    const { fromEnv, fromFile } = written;
    let found: Content[] = [];
    if (fromEnv) found = readVariable([...at, "fromEnv"], fromEnv, target);
    if (fromFile) found = readPath([...at, "fromFile"], fromFile, readTree);
    if (found[0]?.path) report([...at, "fromFile"], "is a directory; name one file for each key");
    contents.set(written, found);
    return found;
  }

  function readKeys(field: "config" | "secrets"): void {
    for (const [name, written] of entriesOf<Keys<ValueSource | string>>(spec[field])) {
      const { fromEnvFile, ...keys } = written;
      const variables = fromEnvFile ? readPath([field, name, "fromEnvFile"], fromEnvFile, readEnvFile) : [];
      contents.set(written, variables);
      const values = entriesOf(keys).flatMap(([key, value]) =>
        readValue([field, name, key], value, field === "secrets" ? { secret: name, key } : undefined),
      );
      if (totalSize([...variables, ...values]) > MAX_CONTENT_BYTES) report([field, name], `comes to ${TOO_LARGE}`);
    }
  }

  function readFile(at: Path, file: FileSpec | string): Content[] {
    if (typeof file === "string") return [{ bytes: Buffer.from(file) }];
    const { text = "", fromFile, exclude } = file;
    if (!fromFile) return [{ bytes: Buffer.from(text) }];
    const found = readPath([...at, "fromFile"], fromFile, (path) => readTree(path, exclude));
    const suspects = found.flatMap((content) => (content.path && looksSecret(content) ? content.path : []));
    if (suspects.length > 0) {
      const fix = `add exclude: ${JSON.stringify(suspects)}, and put credentials in secrets`;
      warn(describe(at, `copies what may be credentials into a ConfigMap, where they are not protected; ${fix}`));
    }
    contents.set(file, found);
    return found;
  }

  for (const [at, { files }] of containerSpecsOf(spec)) {
    const found = entriesOf(files).flatMap(([path, file]) => readFile([...at, "files", path], file));
    if (totalSize(found) > MAX_CONTENT_BYTES) report([...at, "files"], `come to ${TOO_LARGE}`);
  }
  readKeys("config");
  if (credentials) readKeys("secrets");
  if (credentials && typeof spec.registry === "object") {
    const login = { secret: pullSecretOf(workload) ?? "", key: DOCKER_CONFIG };
    readValue(["registry", "username"], spec.registry.username, login);
    readValue(["registry", "password"], spec.registry.password, login);
  }
  return contents;
}
