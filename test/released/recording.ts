import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { recordingPath } from "./build.ts";
import { type Applied, fingerprintOf, isEntryOf, stateOf } from "./replay.ts";
import { NAMESPACE } from "./story.ts";

/** JSON with a line for each value at this depth. */
function layOut(value, depth: number, indent = ""): string {
  if (depth === 0 || typeof value !== "object") return JSON.stringify(value);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const lines = Object.entries(value).map(([key, item]) => {
    const label = Array.isArray(value) ? "" : `${JSON.stringify(key)}: `;
    return `${indent}  ${label}${layOut(item, depth - 1, `${indent}  `)}`;
  });
  return `${open}\n${lines.join(",\n")}\n${indent}${close}`;
}

export const save = (name: string, value: object, depth: number) =>
  writeFileSync(recordingPath(name), `${layOut(value, depth)}\n`);

export function appliedThrough({ requests }): Applied[] {
  const applies = requests.filter(({ isWrite, query }) => isWrite && query.has("force"));
  const all = applies.map(({ path, query, body }) => ({
    path,
    manager: query.get("fieldManager"),
    body: JSON.parse(body),
  }));
  return [...new Map<string, Applied>(all.map((each) => [each.path, each])).values()];
}

export function asCreated({
  metadata: { uid, resourceVersion, creationTimestamp, managedFields, ...metadata },
  ...rest
}) {
  return { apiVersion: "v1", kind: "Secret", metadata, ...rest };
}

export async function storedOf({ client }, app: string, sent: Applied[]) {
  const secrets = (await client.list(`/api/v1/namespaces/${NAMESPACE}/secrets`)).map(asCreated);
  const state = secrets.find(({ metadata }) => metadata.name === `kubectl-app.${app}`);
  const revisions = secrets.filter(({ metadata }) => metadata.name.startsWith(`kubectl-app.${app}.`));
  const applied: Applied[] = [];
  for (const entry of stateOf(state).inventory) {
    const last = sent.find((each) => isEntryOf(each, entry));
    const live = await client.get(last.path);
    const candidates = [last, { ...last, autoscaled: true }];
    const match = candidates.find((each) => !entry.fingerprint || fingerprintOf(each, live) === entry.fingerprint);
    assert(match, `cannot reproduce the fingerprint of ${last.path}`);
    applied.push(match);
  }
  return { applied, revisions, state: [state] };
}
