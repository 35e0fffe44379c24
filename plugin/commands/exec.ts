import { parseAddress } from "../app/address.ts";
import { chooseContainer, fetchLiveApp, findPod } from "../run/targets.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { TERMINAL_FLAGS } from "./cli/flags.ts";
import { execWords, runKubectl } from "./cli/kubectl.ts";

export const command = defineCommand({
  usage: "NAME[/WORKLOAD] -- COMMAND",
  summary: "Run a command in one of an app's ready pods",
  examples: [
    ["Look at a file", "kubectl app exec shop/web -- cat /etc/nginx/nginx.conf"],
    ["Open the database's console", "kubectl app exec shop/db -it -- psql"],
  ],
  flags: TERMINAL_FLAGS,
  completes: "app",
  async run(args, session) {
    const { name, workload } = parseAddress(args.positionals[0] ?? "");
    const cluster = await session.cluster();
    const app = await fetchLiveApp(cluster, await ownerNamed(name, session));
    const pod = await findPod(cluster, app, workload, session.warn);
    const { name: podName = "", namespace } = pod.metadata;
    const container = args.container ?? chooseContainer(pod).name;
    const words = execWords({ ...args, pod: podName, container, command: args.trailing });
    return runKubectl(words, { ...args, namespace }, { env: session.env, signal: session.interruption() });
  },
});
