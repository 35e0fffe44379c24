// Taking over from Helm. While a release's records exist, `helm uninstall` would delete the adopted objects.
import { gunzipSync } from "node:zlib";
import { groupBy } from "../../shared/group-by.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { dataOf, textOf } from "../../shared/kube/secret-data.ts";
import { type App, identityOf } from "../app/app.ts";
import { Failure } from "../app/errors.ts";
import { parseDocuments } from "../input/parse.ts";
import { readLive } from "../inventory/live.ts";
import { ownerOf } from "../inventory/owner.ts";
import type { Entry } from "../inventory/state.ts";
import { isWrite, type Note, type Plan, type PlanOptions, type Refusal, type Step, stepsWithHooks } from "./step.ts";

interface HelmAdoption {
  releases: string[];
  /** The releases' records, and those of their objects that the app does not have. */
  leftovers: Entry[];
  notes: Note[];
}

const RECORD_TYPE = "helm.sh/release.v1";

/** The objects that a record lists. It holds gzipped JSON, in one more layer of base64 than other Secrets. */
function objectsIn(record: KubeObject): KubeObject[] {
  try {
    const { manifest } = JSON.parse(gunzipSync(Buffer.from(textOf(record, "release"), "base64")).toString());
    return parseDocuments(manifest, { file: "manifest", directory: "." }).map(({ object }) => object);
  } catch (error) {
    throw new Failure(`cannot read Helm's record, Secret ${record.metadata.name}: ${messageOf(error)}`);
  }
}

/** The release's live objects that are not in the app, or `undefined` if the two share no object. */
async function readOthers(
  cluster: Cluster,
  app: App,
  name: string,
  records: KubeObject[],
): Promise<KubeObject[] | undefined> {
  const { namespace } = app;
  const wanted = new Set(app.objects.map((object) => identityOf(object, namespace)));
  const listed = records.filter(({ metadata }) => metadata.labels?.status !== "superseded").flatMap(objectsIn);
  const others = listed.filter((object) => !wanted.has(identityOf(object, namespace)));
  if (others.length === listed.length) return undefined;
  const refs = others.map((object) => ({ ...refOf(object), namespace: object.metadata.namespace || namespace }));
  const live = [...(await readLive(cluster, ownerOf(app), refs)).values()].map(({ object }) => object);
  return live.filter(({ metadata }) => metadata.annotations?.["meta.helm.sh/release-name"] === name);
}

/**
 * Finds the Helm releases that the app has objects of. One is taken whole if it has the app's name, or if the app has
 * all of its objects. Otherwise Helm keeps it.
 */
export async function planHelmAdoption(cluster: Cluster, app: App): Promise<HelmAdoption> {
  const query = { fieldSelector: `type=${RECORD_TYPE}` };
  const all = await cluster.client.list(pathOf(SECRETS, app.namespace), { query });
  const adoption: HelmAdoption = { releases: [], leftovers: [], notes: [] };
  for (const [release, records] of groupBy(all, ({ metadata }) => metadata.labels?.name ?? "")) {
    const others = await readOthers(cluster, app, release, records);
    if (!others) continue;
    if (release === app.name || others.length === 0) {
      adoption.releases.push(release);
      adoption.leftovers.push(...[...others, ...records].map((live) => ({ ...refOf(live), uid: live.metadata.uid })));
    } else adoption.notes.push({ type: "partial-adoption", release, others: others.map(refOf) });
  }
  return adoption;
}

/** Without the cluster, `helm template` cannot look up a chart's generated passwords, so it makes up new ones. */
function changedSecretRefusal({ object, live, preview }: Step): Refusal | undefined {
  if (!live || !isKind(live, "Secret")) return undefined;
  const next = dataOf(preview ?? object);
  const keys = [...dataOf(live)].filter(([key, value]) => next.get(key) !== value).map(([key]) => key);
  if (keys.length === 0) return undefined;
  const fix =
    'render with --dry-run=server, give the chart the live values, or adopt the output of "helm get manifest"';
  return {
    message: `adopting it would change the value of ${keys.join(", ")}, which helm template may have made up; ${fix}`,
  };
}

/** Without the cluster, `helm template` leaves out what a chart renders only where an API exists. */
const NOT_IN_INPUT: Refusal = {
  message:
    "Helm's release has it and the input does not, so adopting would delete it\nrender with \"helm template --dry-run=server\" (and --validate under Helm 3) and the release's values, or pass --prune-release",
};

/**
 * Amends a plan that adopts whole Helm releases. No Secret may change, and Helm's leftover objects are deleted only
 * with `--prune-release`, and after a success.
 */
export function takeFromHelm(plan: Plan, { releases, leftovers }: HelmAdoption, { pruneRelease }: PlanOptions): void {
  if (releases.length === 0) return;
  for (const step of stepsWithHooks(plan).filter(isWrite)) step.refusal ??= changedSecretRefusal(step);
  const helms = new Set(leftovers.map(keyOf));
  for (const removal of plan.removals.filter(({ ref }) => helms.has(keyOf(ref)))) {
    removal.isHelms = true;
    if (removal.live.type === RECORD_TYPE) removal.reason = "helm-record";
    else if (removal.action === "prune" && !pruneRelease) removal.refusal ??= NOT_IN_INPUT;
  }
}
