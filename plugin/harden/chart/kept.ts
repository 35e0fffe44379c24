import { type Path, toJson, valueAt } from "../../../shared/json.ts";
import { OUR_VOLUMES } from "../../../shared/policy/policy.ts";
import type { Chart, Values } from "./chart.ts";
import { pathsIn } from "./declared.ts";
import { differences } from "./differences.ts";
import type { GapCause } from "./gap.ts";
import { type Key, restatedPath, startsWith, withChartValue } from "./key.ts";

// What an earlier result set is already among the release's values, so today's pods show no need for it. The new values
// replace that file, and so have to set it again.

/** Fields that no result sets, but that earlier values may have had to restate to avoid a side effect. */
const RESTATED_FIELDS = ["privileged", "procMount", "seLinuxOptions", "supplementalGroups"];
const OUR_ITEMS = new RegExp(`${OUR_VOLUMES}|\\bHOME\\b`);

function pathsOf(key: Key, supplied: Values): Path[] {
  const own = restatedPath(key) ?? (key.shape === "names" ? [...key.path, "HOME"] : key.path);
  if (key.shape === "list") return OUR_ITEMS.test(toJson(valueAt(supplied, own) ?? null)) ? [own] : [];
  const isWholeMap = own === key.path && own.at(-1) === "runAsUser";
  return [own, ...(isWholeMap ? RESTATED_FIELDS.map((field) => [...own.slice(0, -1), field]) : [])];
}

/**
 * Whether a boolean is a switch for security contexts, which the key search misses once it is on. It is one if flipping
 * it changes security contexts and nothing else, apart from what differs between any two renders.
 */
async function isSwitch(chart: Chart, path: Path): Promise<boolean> {
  const off = withChartValue({}, chart.values, path, !valueAt(chart.supplied, path));
  const [changed = [], random = []] = (await Promise.all([off, {}].map(chart.renderUnchecked))).map(({ objects }) =>
    differences(chart.base, objects ?? chart.base).map((each) => `${each.index}/${each.path.join("/")}/`),
  );
  const own = changed.filter((each) => !random.includes(each));
  return own.length > 0 && own.every((each) => each.includes("/securityContext/"));
}

export async function keptValues(
  chart: Chart,
  keys: readonly Key[],
  barred: ReadonlyMap<Key, GapCause>,
): Promise<Values> {
  const { supplied } = chart;
  const paths = keys
    .flatMap((key) => (barred.has(key) ? [] : pathsOf(key, supplied)))
    .filter((path) => valueAt(supplied, path) !== undefined);
  const nearby = pathsIn(supplied).filter(
    (path) =>
      typeof valueAt(supplied, path) === "boolean" &&
      !paths.some((own) => startsWith(path, own)) &&
      paths.some((own) => own.length <= path.length + 1 && startsWith(own, path.slice(0, -1))),
  );
  const verdicts = await Promise.all(nearby.map((path) => isSwitch(chart, path)));
  return [...paths, ...nearby.filter((_, index) => verdicts[index])].reduce(
    (values: Values, path) => withChartValue(values, chart.values, path, valueAt(supplied, path)),
    {},
  );
}
