import { readFileSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { table } from "../../plugin/report/table.ts";
import { table as markdownTable } from "../../scripts/generators/markdown.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { cleanUp, repoPath } from "../harness/index.ts";
import { admission } from "./admission.ts";
import { apply, distance } from "./apply.ts";
import { audit } from "./audit.ts";
import { caches } from "./caches.ts";
import { chart } from "./chart.ts";
import { executable } from "./executable.ts";
import { growth } from "./growth.ts";
import { harden } from "./harden.ts";
import { list } from "./list.ts";
import { refresher } from "./refresher.ts";
import { render } from "./render.ts";
import { COLUMNS, machine, rowOf } from "./report.ts";
import type { Figure } from "./rounds.ts";

const PARTS = { admission, caches, render, apply, distance, growth, list, audit, harden, refresher, executable };
const NAMES = Object.keys(PARTS);
/** The others compare the product with itself. */
const CHARTED = ["admission", "render", "apply", "distance"];
const USAGE = `npm run bench -- [${NAMES.join("|")} ...] [--quick] [--rounds N] [--chart FILE] [--write]`;

function publish(figures: Figure[], svg: string, measuredOn: string): void {
  const page = repoPath("docs/performance.md");
  const block = `Measured on ${measuredOn}.\n\n![Bars for the table's comparisons](performance.svg)\n\n${markdownTable(COLUMNS, figures.map(rowOf))}`;
  const between = /(?<=<!-- figures -->\n)[\s\S]*(?=<!-- end of figures -->)/;
  writeFileSync(repoPath("docs/performance.svg"), svg);
  writeFileSync(page, readFileSync(page, "utf8").replace(between, `${block}\n`));
}

async function main(): Promise<void> {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
  const options = { quick: flag, write: flag, rounds: text, chart: text };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const effort = { quick: !!values.quick, rounds: Number(values.rounds ?? (values.quick ? 1 : 5)) };
  if (positionals.some((name) => !NAMES.includes(name)) || !(effort.rounds >= 1)) throw new Error(`usage: ${USAGE}`);
  if (values.write && (effort.quick || positionals.length > 0)) throw new Error("--write takes a whole run");
  if (process.platform !== "linux") throw new Error("the benchmark reads /proc, so it needs Linux");

  const measuredOn = await machine();
  console.log(measuredOn);
  const [all, charted]: [Figure[], Figure[]] = [[], []];
  for (const [name, part] of Object.entries(PARTS)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    const started = Date.now();
    const figures = await part(effort).finally(cleanUp);
    console.log(
      `\n${name} (${Math.round((Date.now() - started) / 1000)} s)\n${table([COLUMNS, ...figures.map(rowOf)])}`,
    );
    all.push(...figures);
    if (CHARTED.includes(name)) charted.push(...figures);
  }
  if (values.chart) writeFileSync(values.chart, chart(charted));
  if (values.write) publish(all, chart(charted), measuredOn);
}

await main().catch((error) => {
  console.error(`bench: ${messageOf(error)}`);
  process.exitCode = 1;
});
