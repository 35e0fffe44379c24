import { symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { toJson } from "../../shared/json.ts";
import type { Access } from "./access.ts";
import { findTool } from "./binaries.ts";
import { binary } from "./commands.ts";
import { tempDir } from "./files.ts";
import { ok, type Result, run } from "./processes.ts";

/** A chart with one template for each object. Strings in them may hold template actions. */
export function chartOf(objects: object[]): string {
  const templates = objects.map((object, index) => [`templates/${index}.yaml`, toJson(object)]);
  return tempDir({ "Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", ...Object.fromEntries(templates) });
}

/** `helm template shop CHART | kubectl app COMMAND -f -` */
export async function pipeChart(access: Access, chart: string, command: string, values = ""): Promise<Result> {
  return access.app(`${command} -f -`, { stdin: await ok(access.helm(`template shop ${chart} ${values}`)) });
}

export function annotated<T extends { metadata: object }>(object: T, annotations: Record<string, string>): T {
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function hook<T extends { metadata: object }>(object: T, events: string, weight = 0, policy?: string): T {
  const deletion: Record<string, string> = policy ? { "helm.sh/hook-delete-policy": policy } : {};
  return annotated(object, { "helm.sh/hook": events, "helm.sh/hook-weight": `${weight}`, ...deletion });
}

/** The same user's commands, with that major version of Helm as the `helm` on their PATH. */
export async function withHelm(access: Access, version: 3 | 4): Promise<Pick<Access, "app" | "helm" | "env">> {
  const helm = await (version === 3 ? findTool("helm") : binary("helm"));
  const bin = tempDir();
  symlinkSync(helm, join(bin, "helm"));
  const env = { ...access.env, HOME: bin, PATH: `${bin}${delimiter}${access.env.PATH}` };
  return {
    env,
    app: (args, options) => access.app(args, { ...options, env: { ...env, ...options?.env } }),
    helm: (args, options) => run(helm, typeof args === "string" ? args.split(" ") : args, { ...options, env }),
  };
}
