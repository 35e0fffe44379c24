import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import manifest from "../../package.json" with { type: "json" };
import { type Binary, findBinary } from "./binaries.ts";
import { processDir, repoPath } from "./files.ts";
import { type Result, type Running, type RunOptions, start } from "./processes.ts";

/** A string is split at white space, with no quoting. */
type Args = string | string[];
type Run = (args: Args, options?: RunOptions) => Promise<Result>;
type Start = (args: Args, options?: RunOptions) => Running;

/** The built commands and their peers, all on one kubeconfig. */
export interface Commands {
  /** For `run` and `start`, to give any other program the same surroundings. */
  env: NodeJS.ProcessEnv;
  app: Run;
  startApp: Start;
  startWebhook: Start;
  kubectl: Run;
  helm: Run;
}

const AMBIENT = /^(KUBE|HELM_|XDG_|(HTTPS?|NO|ALL)_PROXY$|(NO|FORCE)_COLOR$|NODE_EXTRA_CA_CERTS$)/i;

// The commands' home, and the first directory on their PATH. It outlasts `cleanUp`.
const home = processDir();
const linked = new Map<Binary, Promise<string>>();
for (const [name, file] of Object.entries(manifest.bin)) symlinkSync(repoPath(file), join(home, name));

/** The path of a program, which from now on is also on the commands' PATH. */
export function binary(name: Binary): Promise<string> {
  const path =
    linked.get(name) ??
    findBinary(name).then((found) => {
      symlinkSync(found, join(home, name));
      return found;
    });
  linked.set(name, path);
  return path;
}

export function commandsFor(kubeconfig: string | undefined): Commands {
  const ambient = Object.keys(process.env).filter((name) => AMBIENT.test(name));
  const env = {
    ...Object.fromEntries(ambient.map((name) => [name, undefined])),
    HOME: home,
    PATH: `${home}${delimiter}${process.env.PATH}`,
    KUBECONFIG: kubeconfig,
  };
  const startWith = (program: string, first: string[], args: Args, options?: RunOptions): Running => {
    const words = typeof args === "string" ? args.split(/\s+/).filter(Boolean) : args;
    return start(program, [...first, ...words], { ...options, env: { ...env, ...options?.env } });
  };
  const built = (name: string): Start => {
    return (args, options) => startWith(process.execPath, [repoPath("dist", `${name}.js`)], args, options);
  };
  const peer = (name: Binary): Run => {
    return async (args, options) => startWith(await binary(name), [], args, options).done;
  };
  const startApp = built("kubectl-app");
  return {
    env,
    app: (args, options) => startApp(args, options).done,
    startApp,
    startWebhook: built("kubectl-app-webhook"),
    kubectl: peer("kubectl"),
    helm: peer("helm"),
  };
}

/** With no kubeconfig at all. */
export const offline: Commands = commandsFor(undefined);
