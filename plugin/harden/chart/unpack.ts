import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rm, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { extract } from "tar";
import { isRecord, parseRecord, valueAt } from "../../../shared/json.ts";
import { decodeText } from "../../../shared/text.ts";
import { InputError } from "../../app/errors.ts";
import { withoutCredentials } from "../../input/credentials.ts";
import { HelmError, type HelmOptions, runHelm } from "../../input/helm.ts";
import type { ChartScope } from "./chart.ts";
import { fromText } from "./key.ts";

export interface ChartReference {
  /** A directory, an archive, REPO/NAME, or an address. */
  chart: string;
  version?: string;
}

/**
 * The path of the chart as an archive. Helm fetches or packages it into `directory`, unless it is an archive already.
 */
export async function fetchArchive(
  { chart, version }: ChartReference,
  directory: string,
  options: HelmOptions,
): Promise<string> {
  const local = await stat(chart).catch(() => undefined);
  const shown = withoutCredentials(chart);
  if (local && version)
    throw new InputError(`--version picks among a repository's charts, and ${shown} is a local one`);
  if (local?.isFile()) return resolve(chart);
  if (!local && /^[./]|^[^/]*$/.test(chart)) throw new InputError(`there is no chart at ${shown}`);
  const words = local ? ["package"] : ["pull", ...(version ? [`--version=${version}`] : [])];
  await mkdir(directory);
  await runHelm([...words, `--destination=${directory}`, "--", chart], options).catch((error: unknown) => {
    if (!(error instanceof HelmError)) throw error;
    const fix = error.message.includes("missing in charts/") ? `; run: helm dependency build ${shown}` : "";
    throw new InputError(`helm cannot ${local ? "read" : "fetch"} the chart ${shown}: ${error.message}${fix}`);
  });
  return join(directory, (await readdir(directory))[0] ?? "");
}

async function entriesOf(directory: string, recursive = false): Promise<string[]> {
  return existsSync(directory)
    ? (await readdir(directory, { recursive })).sort().map((name) => join(directory, name))
    : [];
}

/** Unpacks a chart, and each subchart that is an archive itself. */
export async function unpack(archive: string, directory: string): Promise<void> {
  await mkdir(directory);
  // Links are skipped, as Helm skips them.
  await extract({
    file: archive,
    cwd: directory,
    strip: 1,
    filter: (_, entry) => "type" in entry && entry.type === "File",
  });
  await unpackSubcharts(directory);
}

async function unpackSubcharts(directory: string): Promise<void> {
  for (const path of await entriesOf(join(directory, "charts"))) {
    if (path.endsWith(".tgz")) {
      await unpack(path, `${path}.unpacked`);
      await rm(path);
    } else if ((await stat(path)).isDirectory()) await unpackSubcharts(path);
  }
}

async function textOf(...path: string[]): Promise<string> {
  return decodeText(await readFile(join(...path)).catch(() => Buffer.alloc(0)));
}

interface Unpacked extends Omit<ChartScope, "prefix"> {
  name: string;
  isLibrary: boolean;
  /** By the name or the aliases that it has among its parent's values. */
  subcharts: [string, Unpacked][];
}

/** Reads an unpacked chart, and deletes its schema files so that it renders with any values. */
export async function takeScopes(directory: string): Promise<{ name: string; scopes: ChartScope[] }> {
  const scopesOf = ({ templates, valuesText, schema, subcharts }: Unpacked, prefix: string[]): ChartScope[] => [
    { prefix, templates, valuesText, schema },
    ...subcharts.flatMap(([alias, subchart]) => scopesOf(subchart, [...prefix, alias])),
  ];
  const chart = await take(directory);
  return { name: chart.name, scopes: scopesOf(chart, []) };
}

async function take(directory: string): Promise<Unpacked> {
  const metadata = fromText(await textOf(directory, "Chart.yaml"));
  const listed =
    valueAt(metadata, ["dependencies"]) ??
    valueAt(fromText(await textOf(directory, "requirements.yaml")), ["dependencies"]);
  const dependencies = (Array.isArray(listed) ? listed : []).filter(isRecord);
  const schema = parseRecord(await textOf(directory, "values.schema.json"));
  if (schema) await rm(join(directory, "values.schema.json"));

  const inside = (await entriesOf(join(directory, "charts"))).filter((path) => existsSync(join(path, "Chart.yaml")));
  const children = await Promise.all(inside.map(take));
  const aliasesOf = ({ name }: Unpacked): string[] => {
    const aliases = dependencies.filter((each) => each.name === name).map(({ alias }) => String(alias || name));
    return aliases.length > 0 ? aliases : [name];
  };
  const own = await Promise.all((await entriesOf(join(directory, "templates"), true)).map((path) => textOf(path)));
  return {
    name: String(valueAt(metadata, ["name"])),
    isLibrary: valueAt(metadata, ["type"]) === "library",
    templates: [...own, ...children.flatMap(({ isLibrary, templates }) => (isLibrary ? templates : []))],
    valuesText: await textOf(directory, "values.yaml"),
    schema,
    subcharts: children.flatMap((child) =>
      child.isLibrary ? [] : aliasesOf(child).map((alias): [string, Unpacked] => [alias, child]),
    ),
  };
}
