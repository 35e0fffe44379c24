import { isRecord } from "../../shared/json.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { hasTemplates } from "../app/custom-templates.ts";
import { didYouMean, InputError } from "../app/errors.ts";
import { DNS_LABEL } from "../app/names.ts";
import { parseReference } from "../audit/workloads.ts";
import type { MapEntry } from "../input/read.ts";
import { templateIn } from "./select.ts";
import { containerNames, lastingContainers, mainContainer, nameOf, type Subject } from "./subject.ts";

// The commands that show that a container does its job, from `--check` and `--checks`.

/** Without `container`, it is for the main container. Without `workload`, for each workload that has the container. */
export interface CheckCommand {
  workload?: string;
  container?: string;
  command: string;
  /** The flag, or the place in a file. */
  source: string;
}

export function checkOfFlag(check: string): CheckCommand {
  // In "NAME=...", NAME is a container if it is a DNS label. Otherwise it is a variable that the command sets.
  const [prefix = "", ...rest] = check.split("=");
  const isNamed = rest.length > 0 && DNS_LABEL.test(prefix);
  const command = isNamed ? rest.join("=") : check;
  if (!command.trim()) throw new InputError(`--check "${check}" has no command`);
  return { container: isNamed ? prefix : undefined, command, source: "--check" };
}

/**
 * Each key names a workload or a container. Its value is a command or a list of commands; for a workload, it may also
 * be a map of those by container.
 */
export function checksOfFile(entries: readonly MapEntry[]): CheckCommand[] {
  return entries.flatMap(({ key, value, locate }) => {
    const isWorkload = key.includes("/");
    const byContainer: [string | undefined, unknown][] =
      isWorkload && isRecord(value) ? Object.entries(value) : [[isWorkload ? undefined : key, value]];
    return byContainer.flatMap(([container, commands]) => {
      const source = locate(isWorkload && container !== undefined ? [container] : []);
      return [commands].flat().map((command) => {
        if (typeof command !== "string" || !command.trim())
          throw new InputError(`${source}: the check of ${container ?? key} has to be a command; put it in quotes`);
        return { workload: isWorkload ? key : undefined, container, command, source };
      });
    });
  });
}

function isNamed(object: KubeObject, { workload }: CheckCommand): boolean {
  if (workload === undefined || workload === nameOf({ object })) return true;
  const { groupKind, name } = parseReference(workload);
  return isKind(object, groupKind) && object.metadata.name === name;
}

/** The container of this workload that the check is for, if there is one. */
function targetIn(object: KubeObject, check: CheckCommand): string | undefined {
  const template = templateIn(object);
  const container = check.container ?? mainContainer(template);
  const isLasting = lastingContainers({ object, template }).some(({ name }) => name === container);
  return isLasting && isNamed(object, check) ? container : undefined;
}

function whyUnused(check: CheckCommand, objects: readonly KubeObject[]): string {
  const { workload = "", container } = check;
  const named = objects.filter((object) => isNamed(object, check));
  const choices = (name: string, all: string[]): string =>
    didYouMean(name, all) || `; there is ${[...new Set(all)].join(", ")}`;
  if (named.length === 0)
    return `there is no ${workload}${choices(
      workload,
      objects.map((object) => nameOf({ object })),
    )}`;
  const names = named.flatMap((object) => containerNames({ template: templateIn(object) }));
  if (container !== undefined && !names.includes(container))
    return `there is no container ${container}${choices(container, names)}`;
  return "a check runs in a container that keeps running; for one that ends, its exit code is the check";
}

/** Gives each workload its checks, by container. A file may also hold checks for `others`, which this run leaves alone. */
export function assignChecks(
  checks: readonly CheckCommand[],
  workloads: readonly KubeObject[],
  others: readonly KubeObject[],
): Subject["checks"][] {
  const assigned = workloads.map(() => new Map<string, string[]>());
  for (const check of checks) {
    const known = check.source === "--check" ? workloads : [...workloads, ...others.filter(hasTemplates)];
    if (!known.some((object) => targetIn(object, check)))
      throw new InputError(`${check.source}: ${whyUnused(check, known)}`);
    for (const [index, object] of workloads.entries()) {
      const container = targetIn(object, check);
      if (container) assigned[index]?.set(container, [...(assigned[index].get(container) ?? []), check.command]);
    }
  }
  return assigned;
}
