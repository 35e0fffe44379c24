// How much of a result each chart in a folder can take as values. It needs `helm` on the PATH, and no cluster.
//
//   npx tsx test/bench/chart-survey.ts FOLDER

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { loadAll } from "js-yaml";
import { isHook } from "../../plugin/app/hooks.ts";
import type { PodTemplate } from "../../plugin/app/templates.ts";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import type { Wish } from "../../plugin/harden/chart/demands.ts";
import { express } from "../../plugin/harden/chart/express.ts";
import { findKeys } from "../../plugin/harden/chart/find-keys.ts";
import { heldKeys } from "../../plugin/harden/chart/held.ts";
import { type OpenChart, openChart } from "../../plugin/harden/chart/open.ts";
import { chartPodsOf } from "../../plugin/harden/chart/pods.ts";
import { unavailableTo } from "../../plugin/harden/chart/unavailable.ts";
import { whyUnsafe } from "../../plugin/harden/subject.ts";
import { runHelm } from "../../plugin/input/helm.ts";
import { toYaml } from "../../plugin/report/yaml.ts";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { containersOf } from "../../shared/defaults/pod.ts";
import { groupBy } from "../../shared/group-by.ts";
import { isRecord } from "../../shared/json.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { NEEDS, type Needs } from "../../shared/policy/needs.ts";
import { AREAS, OUR_VOLUMES } from "../../shared/policy/policy.ts";
import { tempDir } from "../harness/files.ts";
import { median } from "./rounds.ts";

const IDENTITY = { release: "surveyed", namespace: "surveys" };
/** No image is run, so each container is taken to need what a typical one does. */
const TYPICAL: Needs = { profile: "hardened", runAsUser: 4321, writable: ["/var/cache/surveyed-app"] };

/** Where the chart has no key for that directory, `harden` searches on for needs without it. Here it finds them. */
function wishFor(template: PodTemplate, pod: number, hasScratch: (container: string) => boolean): Wish {
  const needs = Object.fromEntries(
    containersOf(template.spec).map(({ name }) => [
      name,
      hasScratch(name) ? TYPICAL : { ...TYPICAL, writable: undefined },
    ]),
  );
  const annotations = {
    [NEEDS]: JSON.stringify(needs),
    "kubectl-app.dev/skip": AREAS.filter((area) => area !== "security").join(","),
  };
  return { pod, needs, wanted: applyDefaults({ metadata: { annotations }, spec: template.spec }).pod };
}

const INTENDED =
  /^(runAs(User|Group|NonRoot)|seccompProfile|allowPrivilegeEscalation|readOnlyRootFilesystem|capabilities)$/;

/** Each scalar by its path, but for the fields that a result may set. It shares no code with the product's own check. */
function* scalarsOf(value: unknown, path: string): Generator<[string, unknown]> {
  const isOurs = (item: unknown): boolean => isRecord(item) && String(item.name).startsWith(OUR_VOLUMES);
  if (typeof value !== "object") yield [path, value];
  else if (value !== null) {
    for (const [key, child] of Object.entries(Array.isArray(value) ? value.filter((item) => !isOurs(item)) : value)) {
      if (!(path.endsWith("/securityContext") && INTENDED.test(key))) yield* scalarsOf(child, `${path}/${key}`);
    }
  }
}

/** The paths that the printed values change by mistake: those that differ with them, and do not differ without. */
async function unintended(path: string, printed: string): Promise<string[]> {
  async function render(stdin: string): Promise<Map<string, unknown>> {
    const words = ["template", IDENTITY.release, path, `--namespace=${IDENTITY.namespace}`, "--values=-"];
    const documents = loadAll(await runHelm(words, { env: process.env, stdin }), { json: true });
    return new Map(scalarsOf(documents.filter(Boolean), ""));
  }
  const [before, hardened, after] = [await render(""), await render(printed), await render("")];
  const differsIn = (other: Map<string, unknown>, key: string): boolean =>
    !isDeepStrictEqual(before.get(key), other.get(key));
  return [...new Set([...before.keys(), ...hardened.keys()])].filter(
    (key) => differsIn(hardened, key) && !differsIn(after, key),
  );
}

interface Row {
  share: string;
  withoutHooks: string;
  passesRestricted: boolean;
  unintended: string[];
  seconds: number;
  renders: number;
  untried: number;
  causes: string[];
}

async function survey(chart: OpenChart, path: string): Promise<Row | { left: string }> {
  const pods = chartPodsOf(chart.base);
  if (pods.every(({ template }) => whyUnsafe(template))) return { left: "it has no pod that harden would try" };
  const started = performance.now();
  const { keys, renders, untried } = await findKeys(chart);
  const seconds = Math.round((performance.now() - started) / 100) / 10;
  const barred = heldKeys(chart, keys, IDENTITY);
  const wishesWith = (hasScratch: (pod: number, container: string) => boolean): Wish[] =>
    pods.flatMap(({ template }, pod) =>
      whyUnsafe(template) ? [] : wishFor(template, pod, (name) => hasScratch(pod, name)),
    );
  const { gaps } = await express(
    chart,
    keys,
    barred,
    wishesWith(() => true),
  );
  const wishes = wishesWith(
    (pod, container) => !unavailableTo({ pod, container }, keys, barred, gaps).includes("writable"),
  );
  const { values, pods: rendered } = await express(chart, keys, barred, wishes);

  const isLasting = (pod: number): boolean =>
    !chart.base.some(({ object }, index) => index === pods[pod]?.index && isHook(object));
  const shareOf = (counts: (pod: number) => boolean): string => {
    if (!gaps.some(({ demand }) => counts(demand.pod))) return "whole";
    return wishes.some(({ pod }) => counts(pod) && !isDeepStrictEqual(rendered[pod]?.spec, pods[pod]?.template.spec))
      ? "part"
      : "none";
  };
  return {
    share: shareOf(() => true),
    withoutHooks: shareOf(isLasting),
    passesRestricted: wishes.every(({ pod }) => restrictedViolations(rendered[pod] as PodTemplate).length === 0),
    unintended: await unintended(path, toYaml(values)),
    seconds,
    renders,
    untried,
    causes: [...groupBy(gaps, ({ demand }) => `${pods[demand.pod]?.name} ${demand.container ?? ""}`)].map(
      ([where, own]) =>
        `${where}: ${[...new Set(own.map(({ demand, cause }) => `${demand.field.split(".")[0]} ${Object.values(cause).join(" ")}`))].filter((text) => !text.endsWith("incomplete")).join(", ")}`,
    ),
  };
}

const [folder, ...only] = process.argv.slice(2);
if (!folder) throw new Error("name a folder of charts, each with its dependencies in charts/");
const rows: Row[] = [];
for (const name of only.length > 0 ? only : readdirSync(folder).sort()) {
  const chart = join(folder, name);
  const options = { ...IDENTITY, chart, isInstalled: false, supplied: {}, env: process.env };
  const row = await openChart(options, tempDir())
    .then((open) => survey(open, chart))
    .catch((error: unknown) => ({
      left: messageOf(error),
    }));
  console.log(JSON.stringify({ name, ...row }));
  if ("share" in row) rows.push(row);
}
const tally = (field: "share" | "withoutHooks"): object =>
  Object.fromEntries([...groupBy(rows, (row) => row[field])].map(([share, { length }]) => [share, length]));
const changed = rows.filter(({ unintended }) => unintended.length > 0).length;
console.log({
  charts: rows.length,
  share: tally("share"),
  withoutHooks: tally("withoutHooks"),
  passRestricted: rows.filter(({ passesRestricted }) => passesRestricted).length,
  withUnintendedChanges: changed,
  medianSeconds: median(rows.map(({ seconds }) => seconds)),
  medianRenders: median(rows.map(({ renders }) => renders)),
});
process.exitCode = changed > 0 ? 1 : 0;
