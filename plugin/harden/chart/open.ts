import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { availableParallelism, devNull } from "node:os";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { fromJson, toJson } from "../../../shared/json.ts";
import { InputError } from "../../app/errors.ts";
import { withoutCredentials } from "../../input/credentials.ts";
import { HelmError, type HelmOptions, runHelm } from "../../input/helm.ts";
import { parseDocuments } from "../../input/parse.ts";
import { splitDocuments, wholeFile } from "../../input/source.ts";
import type { Capabilities } from "./capabilities.ts";
import type { Chart, ChartObject, Render, Values } from "./chart.ts";
import { mergeValues } from "./key.ts";
import { chartPodsOf, counterparts } from "./pods.ts";
import { type ChartReference, fetchArchive, takeScopes, unpack } from "./unpack.ts";

interface ChartOptions extends ChartReference, Omit<HelmOptions, "stdin"> {
  /** The release's name. It defaults to the chart's name. */
  release?: string;
  isInstalled: boolean;
  namespace: string;
  supplied: Values;
  capabilities?: Capabilities;
}

export interface OpenChart extends Chart {
  release: string;
}

/** Helm runs the deepest template first, so this one sees the values before any other can change them. */
const VALUES_TEMPLATE = `templates/${"kubectl-app/".repeat(16)}values.yaml`;
const PRINT_VALUES =
  "{apiVersion: v1, kind: Secret, metadata: {name: values}, values: {{ toJson .Values | b64enc | quote }} }";

/** Most objects come out the same in every render, and are parsed once. */
function createParser(): (output: string) => ChartObject[] {
  const known = new Map<string, ChartObject[]>();
  function parse(text: string): ChartObject[] {
    const source = /^# Source: (.*)/m.exec(text)?.[1] ?? "";
    let repeats = 0;
    const documents = parseDocuments(
      text,
      { file: `${source} (as rendered)`, directory: "." },
      { warn: () => repeats++ },
    );
    return documents.map(({ object }) => ({ object, source, repeats }));
  }
  return (output): ChartObject[] =>
    [...splitDocuments(wholeFile("", output))].flatMap(({ text }) => {
      if (!known.has(text)) known.set(text, parse(text));
      return known.get(text) ?? [];
    });
}

/** Makes a `Render` for the chart at a path, as an install or as an upgrade. */
function createRenderer(options: ChartOptions, release: string): (path: string, isUpgrade: boolean) => Render {
  const { namespace, capabilities, supplied, signal } = options;
  const flags = [
    `--namespace=${namespace}`,
    ...(capabilities ? [`--kube-version=${capabilities.version}`] : []),
    ...(capabilities?.apiVersions ?? []).map((names) => `--api-versions=${names}`),
    // The values may hold passwords, so they are passed on stdin and never written to a file.
    "--values=-",
  ];
  const env = { ...options.env, KUBECONFIG: devNull };
  const [limit, parse] = [pLimit(Math.min(availableParallelism(), 8)), createParser()];
  return (path, isUpgrade) => async (values) => {
    const words = ["template", ...flags, `--is-upgrade=${isUpgrade}`, "--", release, path];
    const stdin = `${toJson(mergeValues(supplied, values))}\n`;
    try {
      return { objects: parse(await limit(runHelm, words, { env, signal, stdin })) };
    } catch (error) {
      if (error instanceof HelmError || error instanceof InputError) return { error: error.message };
      throw error;
    }
  };
}

/** The workloads of `other` that `objects` lacks. */
function workloadsBeyond(objects: readonly ChartObject[], other: readonly ChartObject[]): ChartObject[] {
  const common = counterparts(other, objects);
  return other.filter((each, index) => !common[index] && chartPodsOf([each]).length > 0);
}

/** Renders as an install and as an upgrade, since a chart may have a hook for only one of them. */
function inBothModes(first: Render, second: Render): Render {
  return async (values) => {
    const [one, other] = await Promise.all([first(values), second(values)]);
    if (!one.objects || !other.objects) return one.objects ? other : one;
    return { objects: [...one.objects, ...workloadsBeyond(one.objects, other.objects)] };
  };
}

/** Fetches and unpacks a chart once, into an empty directory. No render reaches a cluster. */
export async function openChart(options: ChartOptions, directory: string): Promise<OpenChart> {
  const shown = withoutCredentials(options.chart);
  const archive = await fetchArchive(options, join(directory, "archive"), options);
  const original = existsSync(options.chart) ? options.chart : archive;
  const copy = join(directory, "chart");
  await unpack(archive, copy).catch(() => {
    throw new InputError(`${shown} is not a chart's archive`);
  });
  const { name, scopes } = await takeScopes(copy);
  const release = options.release ?? name;
  const renderer = createRenderer(options, release);

  // A chart that looks its passwords up may refuse an upgrade with no cluster, and then renders as an install.
  const modes = options.isInstalled ? [true, false] : [false, true];
  const tried = await Promise.all(
    modes.map(async (isUpgrade) => ({ isUpgrade, ...(await renderer(original, isUpgrade)({})) })),
  );
  const [first, second] = tried.filter(({ objects }) => objects);
  if (!first?.objects) throw new InputError(`helm cannot render ${shown}: ${tried[0]?.error}`);
  const beyond = workloadsBeyond(first.objects, second?.objects ?? []);
  const renderAt = (path: string): Render =>
    beyond.length > 0
      ? inBothModes(renderer(path, first.isUpgrade), renderer(path, !first.isUpgrade))
      : renderer(path, first.isUpgrade);

  await mkdir(dirname(join(copy, VALUES_TEMPLATE)), { recursive: true });
  await writeFile(join(copy, VALUES_TEMPLATE), PRINT_VALUES);
  const { objects, error } = await renderer(copy, first.isUpgrade)({});
  await rm(join(copy, VALUES_TEMPLATE));
  const printed = objects?.find(({ source }) => source.endsWith(VALUES_TEMPLATE))?.object.values;
  if (typeof printed !== "string") throw new InputError(`helm cannot render a copy of ${shown}: ${error}`);
  const values = fromJson(Buffer.from(printed, "base64").toString()) as Values;

  const { supplied } = options;
  const base = [...first.objects, ...beyond];
  return { release, scopes, supplied, values, base, render: renderAt(original), renderUnchecked: renderAt(copy) };
}
