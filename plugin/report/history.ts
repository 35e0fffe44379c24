import { items } from "../../shared/defaults/pod.ts";
import { type KubeObject, labelOf, refOf } from "../../shared/kube/objects.ts";
import { listed } from "../app/names.ts";
import { templateOf } from "../app/templates.ts";
import { revisionStatus } from "../inventory/history.ts";
import type { StoredRevision } from "../inventory/revisions.ts";
import type { Revision, StoredApp } from "../inventory/state.ts";
import { diagnosisLines } from "./changes.ts";
import { reviewable } from "./object-text.ts";
import type { Terminal } from "./output.ts";
import { table } from "./table.ts";
import { toManifest, toYaml } from "./yaml.ts";

const HEADER = ["REVISION", "STATUS", "TIME", "BY", "IMAGES", "DESCRIPTION"];

interface Summary
  extends Pick<Revision, "status" | "time" | "by" | "description" | "message" | "failure" | "migrations"> {
  revision: number;
  current: boolean;
  images: string[];
}

function imagesOf(objects: KubeObject[]): string[] {
  const specs = objects.flatMap((object) => templateOf(object)?.spec ?? []);
  return [...new Set(specs.flatMap(({ containers }) => items(containers)).flatMap(({ image }) => image ?? []))];
}

function summaryOf(revision: Revision, stored: StoredApp, objects: KubeObject[]): Summary {
  const { number, time, by, description, message, failure, migrations } = revision;
  const status = revisionStatus(revision, stored);
  const current = number === stored.state.current;
  const images = imagesOf(objects);
  return { revision: number, status, current, time, by, description, message, images, failure, migrations };
}

function cellsOf({ revision, status, current, time, by, images, description, message, failure }: Summary): string[] {
  const text = [description, message, failure].filter(Boolean).join(": ").replace(/\s+/g, " ");
  const shown = listed(images);
  return [`${revision}`, current ? `${status} (current)` : status, time.replace(/\.\d+/, ""), by, shown, text];
}

/** `objects` has each revision's objects, in the same order. */
export function reportHistory(stored: StoredApp, objects: KubeObject[][], { stdout }: Terminal, output?: string): void {
  const revisions = stored.state.revisions.map((revision, index) => summaryOf(revision, stored, objects[index] ?? []));
  const history = { app: stored.owner.name, namespace: stored.owner.namespace, revisions };
  if (output === "json") stdout.json(history);
  else if (output === "yaml") stdout.write(toYaml(history));
  else stdout.line(table([HEADER, ...changedImagesFirst(revisions).map(cellsOf)]));
}

/** Lists the images that each revision changed first, since only a few fit in a row. */
function changedImagesFirst(revisions: Summary[]): Summary[] {
  return revisions.map((revision, index) => {
    const wasThere = (image: string): number => Number(revisions[index - 1]?.images.includes(image) ?? false);
    return { ...revision, images: revision.images.toSorted((a, b) => wasThere(a) - wasThere(b)) };
  });
}

export function reportRevision(
  stored: StoredApp,
  revision: StoredRevision,
  { stdout }: Terminal,
  output?: string,
): void {
  const { name, namespace } = stored.owner;
  const { causes = [] } = revision;
  const objects = revision.app.objects.map((object) => reviewable(object));
  const summary = summaryOf(revision, stored, objects);
  if (output === "json") stdout.json({ app: name, namespace, ...summary, causes, objects });
  else if (output === "yaml") stdout.write(toManifest(objects));
  else {
    const rows = objects.map((object) => [labelOf(refOf(object), namespace), imagesOf([object]).join(", ")]);
    const failures = causes.map((cause) =>
      diagnosisLines(`${labelOf(cause.object, namespace)} did not come up`, cause),
    );
    stdout.line([table([HEADER, cellsOf(summary)]), table([["OBJECT", "IMAGES"], ...rows]), ...failures].join("\n\n"));
  }
}
