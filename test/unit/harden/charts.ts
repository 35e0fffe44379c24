import { dirname } from "node:path";
import { express } from "../../../plugin/harden/chart/express.ts";
import { findKeys } from "../../../plugin/harden/chart/find-keys.ts";
import { heldKeys } from "../../../plugin/harden/chart/held.ts";
import { openChart } from "../../../plugin/harden/chart/open.ts";
import { chartPodsOf } from "../../../plugin/harden/chart/pods.ts";
import { applyDefaults } from "../../../shared/defaults/apply-defaults.ts";
import { containersOf } from "../../../shared/defaults/pod.ts";
import { NEEDS } from "../../../shared/policy/needs.ts";
import { AREAS } from "../../../shared/policy/policy.ts";
import { binary, findTool, tempDir } from "../../harness/index.ts";

const IDENTITY = { release: "shop", namespace: "sales" };

function indented(text, depth) {
  const lines = text.split("\n").filter((line) => line.trim());
  const margin = Math.min(...lines.map((line) => line.search(/\S/)));
  return lines.map((line) => `${" ".repeat(depth)}${line.slice(margin)}\n`).join("");
}

/** A Pod's template. Its spec's fields are 2 deep, and its containers' fields 4. */
export function pod({ name = "web", spec = "", container = "", containers = ["app"], metadata = "" }) {
  const each = containers.map((own) => `  - name: ${own}\n    image: "{{ .Values.image }}"\n${indented(container, 4)}`);
  return `apiVersion: v1\nkind: Pod\nmetadata:\n  name: ${name}\n${indented(metadata, 2)}spec:\n${indented(spec, 2)}  containers:\n${each.join("")}`;
}

/** The field, with a value as `helm create` prints one. */
export const block = (field, value, depth) =>
  `{{- with ${value} }}\n${field}:\n  {{- toYaml . | nindent ${depth + 2} }}\n{{- end }}\n`;

export function chartFiles({ name = "c", values = "", metadata = "", files = {}, ...template }, directory = "") {
  const all = {
    "Chart.yaml": `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${metadata}`,
    "values.yaml": `image: app:1\n${indented(values, 0)}`,
    "templates/pod.yaml": pod(template),
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([path, text]) => [`${directory}${path}`, text]));
}

export async function opened(files, { supplied = {}, version = 4, ...options }, use) {
  const PATH = dirname(await (version === 3 ? findTool("helm") : binary("helm")));
  const env = { PATH, HOME: tempDir() };
  return use(
    await openChart({ ...IDENTITY, chart: tempDir(files), isInstalled: false, supplied, env, ...options }, tempDir()),
  );
}

/** The values for a chart whose containers have these needs, by name. A pod with a container that has none is not tried. */
export function expressed(files, needs, options = {}) {
  return opened(files, options, async (chart) => {
    const wishes = chartPodsOf(chart.base).flatMap(({ template }, pod) => {
      const names = containersOf(template.spec)
        .map(({ name }) => name)
        .filter((name) => !name.startsWith("kubectl-app"));
      if (!names.every((name) => needs[name])) return [];
      const own = Object.fromEntries(names.map((name) => [name, { profile: "hardened", ...needs[name] }]));
      const skip = AREAS.filter((area) => area !== "security").join(",");
      const annotations = { [NEEDS]: JSON.stringify(own), "kubectl-app.dev/skip": skip };
      return { pod, needs: own, wanted: applyDefaults({ metadata: { annotations }, spec: template.spec }).pod };
    });
    const { keys } = await findKeys(chart);
    const result = await express(chart, keys, heldKeys(chart, keys, IDENTITY), wishes);
    return { ...result, causes: result.gaps.map(({ cause }) => cause).filter(({ type }) => type !== "incomplete") };
  });
}
