import { readFileSync } from "node:fs";
import manifest from "../../package.json" with { type: "json" };
import { packagesOf } from "../notices.ts";
import type { Base } from "./image.ts";

function npmComponent(type: string, name: string, version: string): Record<string, unknown> {
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  return { type, "bom-ref": purl, name, version, purl };
}

function library(directory: string): Record<string, unknown> {
  const { name, version, license } = JSON.parse(readFileSync(`${directory}/package.json`, "utf8"));
  return { ...npmComponent("library", name, version), ...(license && { licenses: [{ expression: license }] }) };
}

/** CycloneDX, of the packages that these bundled files are from, of Node.js, and of the image's base. */
export function billOfMaterials(sources: string[], build: string, base?: Base): string {
  const { node } = process.versions;
  const runtime = {
    type: "application",
    "bom-ref": `pkg:generic/node@${node}`,
    name: "node",
    version: node,
    purl: `pkg:generic/node@${node}`,
    cpe: `cpe:2.3:a:nodejs:node.js:${node}:*:*:*:*:*:*:*`,
  };
  const parts = (base?.parts ?? []).map(({ type, name, sha256 }) => ({
    type,
    "bom-ref": name,
    name,
    description: "In webhook-image.tar alone.",
    hashes: [{ alg: "SHA-256", content: sha256 }],
  }));
  // npm may install one version of a package in several places.
  const byReference = new Map(
    [...packagesOf(sources).map(library), runtime, ...parts].map((each) => [String(each["bom-ref"]), each]),
  );
  const references = [...byReference.keys()].sort();
  const own = npmComponent("application", manifest.name, manifest.version);
  const bill = {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    version: 1,
    metadata: { component: { ...own, properties: [{ name: "kubectl-app:build", value: build }] } },
    components: references.map((reference) => byReference.get(reference)),
    dependencies: [{ ref: own["bom-ref"], dependsOn: references }],
  };
  return `${JSON.stringify(bill, null, 2)}\n`;
}
