import { deployment, type Parts } from "../apps.ts";
import checks from "./debian/checks.json" with { type: "json" };

export type Server = keyof typeof checks;

/** Every real server that the node has. */
export const SERVERS = Object.keys(checks) as Server[];

/** The commonest of them. */
export const SEVEN = ["caddy", "gunicorn", "memcached", "nginx", "postgres", "redis", "runner"] as const;

/** The node pulls nothing, and this is its static busybox. Like the official one, it installs no link of that name. */
export const TOOLS_IMAGE = "test.local/tools:1";

/** A shell command that succeeds in the server's container if it does its real job. */
export function checkOf(server: Server): string {
  return checks[server].works;
}

/** For `harden`: each server's check, in the container of its name. */
export function checkFlags(servers: readonly Server[]): string[] {
  return servers.flatMap((server) => ["--check", `${server}=${checkOf(server)}`]);
}

/** The server as its image's page would show it, with no thought for security. */
export function deploymentOf(server: Server, name: string = server, replicas = 1, parts: Parts = {}): object {
  const { port, protocol }: { port: number; protocol?: string } = checks[server];
  const container = { name, image: `test.local/${server}:2`, ports: [{ containerPort: port, protocol }] };
  return deployment(name, {
    ...parts,
    container: { ...container, ...parts.container },
    spec: { replicas, ...parts.spec },
  });
}

/** The parts that keep a directory on the claim of this name, which one pod uses at a time. */
export function onClaim(claimName: string, mountPath: string, { container, pod }: Parts = {}): Parts {
  return {
    container: { volumeMounts: [{ name: "data", mountPath }], ...container },
    pod: { volumes: [{ name: "data", persistentVolumeClaim: { claimName } }], ...pod },
    spec: { strategy: { type: "Recreate" } },
  };
}
