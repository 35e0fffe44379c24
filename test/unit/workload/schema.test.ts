import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as z from "zod";
import { parseDocuments } from "../../../plugin/input/parse.ts";
import { FIELD_EXAMPLES } from "../../../scripts/generators/workload-examples.ts";
import { repoPath } from "../../harness/index.ts";
import { workload } from "../../harness/workloads.ts";

const shipped = (name: string) => JSON.parse(readFileSync(repoPath(`schemas/${name}.json`), "utf8"));
const editor = z.fromJSONSchema(shipped("workload"));
const accepts = (spec: string) =>
  editor.safeParse(parseDocuments(workload("web", spec), { file: "app.yaml", directory: "." })[0].object).success;

test("the editor's schema accepts each example of the reference, and overlays", () => {
  const overlays = ["replicas: null", "env: {A: null}", "expose: {tls: true}", "storage: {/data: {class: null}}"];
  expect([...Object.values(FIELD_EXAMPLES), ...overlays].filter((spec) => !accepts(spec))).toEqual([]);
});

test("it refuses unknown fields and wrong types", () => {
  expect(["replica: 2", "replicas: two", "health: {htp: /}", "type: Pod", "env: {A: [a]}"].filter(accepts)).toEqual([]);
});

test.each(["workload", "workload-defaults"])("each field of schemas/%s.json has a description", (name) => {
  const undescribed = (node, path: string): string[] =>
    Object.entries(typeof node === "object" && node ? node : {}).flatMap(([key, child]) => [
      ...(path.endsWith(".properties") && !child.description ? [`${path}.${key}`] : []),
      ...undescribed(child, `${path}.${key}`),
    ]);
  expect(undescribed(shipped(name), "")).toEqual([]);
});
