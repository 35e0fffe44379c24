import type { Path } from "../../../shared/json.ts";
import { didYouMean } from "../../app/errors.ts";
import { findPort, hasService, type Port, podPortsOf, portsOf } from "../expand/network.ts";
import type { HealthSpec } from "../schema/container.ts";
import type { ParsedWorkload } from "../validate.ts";
import { containerSpecsOf, typeOf } from "../workload.ts";

const PORTS = ["ports", "sidecars"];

function checkPort({ report }: ParsedWorkload, at: Path, wanted: string | number | undefined, ports: Port[]): void {
  if (findPort(ports, wanted)) return;
  const names = ports.filter(({ protocol }) => protocol === "TCP").map(({ name }) => name);
  const listed = names.length > 0 ? `; it has ${names.join(", ")}` : "; add one to ports";
  if (wanted === undefined) report(at, `needs a TCP port${listed}`, PORTS);
  else report(at, `names no TCP port: "${wanted}"${didYouMean(String(wanted), names) || listed}`, PORTS);
}

function checkProbe(workload: ParsedWorkload, at: Path, check: HealthSpec, ports: Port[]): void {
  for (const field of ["port", "tcp", "grpc"] as const) {
    if (typeof check[field] === "string") checkPort(workload, [...at, field], check[field], ports);
  }
  if (!(check.port || check.tcp || check.grpc || check.exec)) checkPort(workload, at, undefined, ports);
}

function checkHealth(workload: ParsedWorkload): void {
  for (const [at, container] of containerSpecsOf(workload.spec)) {
    const { health } = container;
    if (!health) continue;
    checkProbe(workload, [...at, "health"], health, portsOf(container));
    if (typeof health.live !== "object") continue;
    const live = { port: typeof health.port === "number" ? health.port : undefined, ...health.live };
    checkProbe(workload, [...at, "health", "live"], live, portsOf(container));
  }
}

function checkService(workload: ParsedWorkload): void {
  const { spec, name } = workload;
  const taken = new Set<string>();
  for (const { name, port, servicePort = port, protocol, sidecar } of podPortsOf(spec)) {
    const uses = [`the name "${name}"`, `port ${port}/${protocol}`, `Service port ${servicePort}/${protocol}`];
    const clash = uses.find((use) => taken.has(use));
    if (clash) workload.report([...(sidecar ? ["sidecars", sidecar] : []), "ports", name], `repeats ${clash}`);
    for (const use of uses) taken.add(use);
  }
  if (spec.service && !hasService(spec)) workload.report(["service"], "needs a port; add one to ports", PORTS);
  if ((hasService(spec) || typeOf(spec) === "StatefulSet") && /^\d/.test(name)) {
    workload.reportName("must start with a letter, as its Service must");
  }
}

function checkExpose(workload: ParsedWorkload): void {
  const { expose, service } = workload.spec;
  if (!expose) return;
  if (service === false) workload.report(["expose"], "needs a Service; remove service: false");
  checkPort(workload, expose.port ? ["expose", "port"] : ["expose"], expose.port, podPortsOf(workload.spec));
  for (const field of ["tls", "class"] as const) {
    if (expose.gateway && expose[field]) workload.report(["expose", field], "is for an Ingress; a Gateway has its own");
  }
}

/** Reports ports that clash, and references to ports that do not exist. */
export function checkNetwork(workload: ParsedWorkload): void {
  checkHealth(workload);
  checkService(workload);
  checkExpose(workload);
}
