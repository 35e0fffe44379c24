import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Failure } from "../app/errors.ts";
import { outputWithoutCredentials } from "./credentials.ts";
import { MAX_BYTES, tooLarge } from "./limits.ts";

/** Helm ran and refused. The message is its own. */
export class HelmError extends Failure {}

export interface HelmOptions {
  env: NodeJS.ProcessEnv;
  stdin?: string;
  signal?: AbortSignal;
}

/** Helm's error alone, without the warnings before it and the advice on Helm's own flags after it. */
function errorIn(stderr: string, words: string[]): string {
  const error = stderr.replace(/^(.*?\n)??Error: /s, "").replace(/\nUse --debug flag.*/s, "");
  return outputWithoutCredentials(error.trim(), words.join(" "));
}

/** Runs the user's own `helm`, version 3 or 4. Resolves with what it printed. */
export async function runHelm(words: string[], { env, stdin = "", signal }: HelmOptions): Promise<string> {
  // With HELM_DEBUG, it would print values, and so passwords, among its errors.
  const options = { env: { ...env, HELM_DEBUG: "false" }, signal, maxBuffer: MAX_BYTES };
  const running = promisify(execFile)("helm", words, options);
  // It may end before it has read its input, and then its exit code says why.
  running.child.stdin?.on("error", () => {}).end(stdin);
  try {
    return (await running).stdout;
  } catch (error) {
    signal?.throwIfAborted();
    const { code, stderr } = error as { code?: string | number; stderr?: string };
    if (code === "ENOENT") throw new Failure("--release and --chart run your helm, which is not on the PATH");
    if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") throw tooLarge("what helm printed");
    if (typeof code !== "number") throw new Failure(`helm did not run to its end (${code ?? "it was killed"})`);
    throw new HelmError(errorIn(stderr ?? "", words) || `helm exited with code ${code}`);
  }
}

export interface HelmSetUp {
  major: number;
  minor: number;
  /** Whether our post-renderer is installed as a plugin, as Helm 4 needs it. */
  hasPlugin: boolean;
}

export async function readHelmSetUp(env: NodeJS.ProcessEnv): Promise<HelmSetUp> {
  const [version = "", plugins = ""] = await Promise.all(
    [
      ["version", "--short"],
      ["plugin", "list"],
    ].map((words) => runHelm(words, { env })),
  );
  const [major = 0, minor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  return { major, minor, hasPlugin: /^kubectl-app\s/m.test(plugins) };
}
