import type { ContainerSpec } from "../schema/container.ts";
import type { LongPort } from "../schema/network.ts";
import type { Spec } from "../schema/workload.ts";
import { entriesOf } from "../workload.ts";

export interface Port extends Omit<LongPort, "protocol"> {
  name: string;
  protocol: string;
  /** The sidecar that listens on it, if not the main container. */
  sidecar?: string;
}

export function portsOf({ ports }: ContainerSpec): Port[] {
  return entriesOf(ports).map(([name, written]) => {
    if (typeof written === "object") return { name, ...written, protocol: written.protocol ?? "TCP" };
    const [port, protocol = "TCP"] = String(written).toUpperCase().split("/");
    return { name, port: Number(port), protocol };
  });
}

export function podPortsOf(spec: Spec): Port[] {
  const ofSidecars = entriesOf(spec.sidecars).flatMap(([sidecar, container]) =>
    portsOf(container).map((port) => ({ ...port, sidecar })),
  );
  return [...portsOf(spec), ...ofSidecars];
}

/** The TCP port with this name or number; with neither, the first. */
export function findPort(ports: Port[], wanted?: string | number): Port | undefined {
  return ports.find(
    ({ name, port, servicePort, protocol }) =>
      protocol === "TCP" && (wanted === undefined || [name, port, servicePort].includes(wanted)),
  );
}
