import { type KubeObject, labelOf, refOf } from "../../shared/kube/objects.ts";
import { parseAddress } from "../app/address.ts";
import { InputError } from "../app/errors.ts";
import type { LivePod } from "../health/health.ts";
import { chooseService, fetchLiveApp, findPod, type Service } from "../run/targets.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import { defineCommand } from "./cli/command.ts";
import { runKubectl } from "./cli/kubectl.ts";

function tcpPortsOf(target: KubeObject): number[] {
  const ports =
    target.kind === "Service"
      ? (target as Service).spec?.ports
      : (target as LivePod).spec?.containers.flatMap(({ ports = [] }) =>
          ports.map((one) => ({ ...one, port: one.containerPort })),
        );
  return (ports ?? []).filter(({ protocol }) => protocol === "TCP").map(({ port }) => port);
}

/** The first port. Only root may listen below 1024, so 80 is offered as 8080 and 443 as 8443. */
function defaultPort(target: KubeObject, address: string): string {
  const [port] = tcpPortsOf(target);
  if (port === undefined)
    throw new InputError(`${address} declares no TCP port; give one: kubectl app port-forward ${address} PORT`);
  return `${port < 1024 ? 8000 + port : port}:${port}`;
}

export const command = defineCommand({
  usage: "NAME[/WORKLOAD] [PORT...]",
  summary: "Reach an app's Service, or else one of its pods, from this machine",
  examples: [
    ["Forward its first port; 80 becomes localhost:8080", "kubectl app port-forward shop/web"],
    ["Choose the ports, as LOCAL:REMOTE", "kubectl app port-forward shop/db 15432:5432"],
  ],
  flags: {
    address: { type: "string", default: "localhost", describe: "The local addresses to listen on, with commas" },
  },
  completes: "app",
  async run(args, session) {
    const [address = "", ...given] = args.positionals;
    const { name, workload } = parseAddress(address);
    const cluster = await session.cluster();
    const app = await fetchLiveApp(cluster, await ownerNamed(name, session));
    const target = chooseService(app, workload) ?? (await findPod(cluster, app, workload, session.warn));
    const { namespace } = target.metadata;
    const ports = given.length > 0 ? given : [defaultPort(target, address)];
    const words = ["port-forward", `--address=${args.address}`, "--", labelOf(refOf(target)), ...ports];
    return runKubectl(words, { ...args, namespace }, { env: session.env, signal: session.interruption() });
  },
});
