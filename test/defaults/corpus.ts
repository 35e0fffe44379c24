import { readdirSync, readFileSync } from "node:fs";
import { templateOf } from "../../plugin/app/templates.ts";
import { parseDocuments } from "../../plugin/input/parse.ts";
import { corpusPath, examplePath } from "../harness/index.ts";

function objectsIn(file: string) {
  return parseDocuments(readFileSync(file, "utf8"), { file, directory: "." }).map(({ object }) => object);
}

export const platformPolicy = () => objectsIn(examplePath("policy/platform.yaml"))[0];

/** Each object of the corpus that has a pod template, in no namespace. */
export function corpusWorkloads() {
  return readdirSync(corpusPath(), { recursive: true, encoding: "utf8" })
    .filter((file) => /\.ya?ml$/.test(file))
    .sort()
    .flatMap((file) =>
      objectsIn(corpusPath(file))
        .filter(templateOf)
        .map((object) => ({ file, object: { ...object, metadata: { ...object.metadata, namespace: undefined } } })),
    );
}

/** The pod that a controller would make of it. */
export function podOf(object) {
  const { metadata, spec } = templateOf(object);
  const claims = (object.spec.volumeClaimTemplates ?? []).map(({ metadata: { name } }) => ({
    name,
    persistentVolumeClaim: { claimName: name },
  }));
  const others = (spec.volumes ?? []).filter(({ name }) => !claims.some((claim) => claim.name === name));
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "trial", labels: metadata?.labels, annotations: metadata?.annotations },
    spec: { ...spec, volumes: [...claims, ...others] },
  };
}
