import { isRecord, type Path } from "../json.ts";
import {
  CAPABILITIES,
  ENV_NAME,
  MAX_ID,
  MAX_PATH_LENGTH,
  MAX_PATHS,
  NEW_VOLUME,
  type Needs,
  PROVED_BY,
  type Proof,
  WRITABLE_PATH,
} from "./needs.ts";
import { PROFILES } from "./policy.ts";

// The one check of needs, for policies, the annotation and Workloads. It is not written in zod, since the core reads
// the annotation, and loading zod would slow every command down.

interface Mistake {
  path: Path;
  text: string;
}

interface Shape {
  mistakeIn: (value: unknown) => Mistake | undefined;
  /** What it accepts, as JSON Schema, for editors and the CRD. */
  schema: Record<string, unknown>;
}

type Fields<T> = Record<keyof T, Shape & { description: string }>;

function scalar(holds: (value: unknown) => boolean, expected: string, schema: Shape["schema"]): Shape {
  return { mistakeIn: (value) => (holds(value) ? undefined : { path: [], text: `must be ${expected}` }), schema };
}

function choice(words: readonly string[], expected = `one of ${words.join(", ")}`): Shape {
  return scalar((value) => words.some((word) => word === value), expected, { type: "string", enum: words });
}

function text(pattern: RegExp, maxLength: number, expected: string): Shape {
  const holds = (value: unknown): boolean =>
    typeof value === "string" && value.length <= maxLength && pattern.test(value);
  return scalar(holds, expected, { type: "string", maxLength, pattern: pattern.source });
}

function below(key: string | number, mistake: Mistake | undefined): Mistake | undefined {
  return mistake && { ...mistake, path: [key, ...mistake.path] };
}

function listOf(item: Shape, maxItems: number): Shape {
  function mistakeIn(list: unknown): Mistake | undefined {
    if (!Array.isArray(list)) return { path: [], text: "must be a list" };
    if (list.length > maxItems) return { path: [], text: `must have at most ${maxItems} items` };
    const index = list.findIndex(item.mistakeIn);
    return index < 0 ? undefined : below(index, item.mistakeIn(list[index]));
  }
  return { mistakeIn, schema: { type: "array", maxItems, items: item.schema } };
}

function objectOf<T>(fields: Fields<T>, required: (keyof T & string)[] = []): Shape {
  const byName = new Map<string, Fields<T>[keyof T]>(Object.entries(fields));
  function mistakeIn(object: unknown): Mistake | undefined {
    if (!isRecord(object)) return { path: [], text: "must be a map" };
    for (const [name, value] of Object.entries(object)) {
      const field = byName.get(name);
      if (!field) {
        const known = [...byName.keys()].join(", ");
        return { path: [], text: `has a mistake: ${JSON.stringify(name.slice(0, 64))} is unknown; use ${known}` };
      }
      const mistake = value === undefined ? undefined : field.mistakeIn(value);
      if (mistake) return below(name, mistake);
    }
    const missing = required.find((name) => object[name] === undefined);
    return missing === undefined ? undefined : { path: [missing], text: "is missing" };
  }
  const properties = [...byName].map(([name, { schema, description }]) => [name, { ...schema, description }]);
  const schema = { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false };
  return { mistakeIn, schema };
}

const id = scalar(
  (value) => Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MAX_ID,
  `a number from 0 to ${MAX_ID}`,
  { type: "integer", minimum: 0, maximum: MAX_ID },
);
const flag = scalar((value) => typeof value === "boolean", "true or false", { type: "boolean" });
const paths = listOf(text(WRITABLE_PATH, MAX_PATH_LENGTH, "a plain absolute path such as /var/cache"), MAX_PATHS);
const word = text(/^[!-~]+$/, 1024, "text without spaces");

const MAX_VARIABLES = 64;
const variables = scalar(
  (value) =>
    isRecord(value) &&
    Object.keys(value).length <= MAX_VARIABLES &&
    Object.entries(value).every(([name, content]) => ENV_NAME.test(name) && typeof content === "string"),
  `a map of at most ${MAX_VARIABLES} variables to text, with names of letters, digits, "_", "-" and "."`,
  {
    type: "object",
    additionalProperties: { type: "string" },
    maxProperties: MAX_VARIABLES,
    "x-kubernetes-validations": [
      { rule: `self.all(k, k.matches(r'${ENV_NAME.source}'))`, message: "a key is not a valid name for a variable" },
    ],
  },
);

const proof = objectOf<Proof>(
  {
    by: { ...choice(PROVED_BY), description: "What proved it; none if the container was only started." },
    image: { ...word, description: "The image that was tried." },
    digest: { ...word, description: "That image's digest." },
    spec: { ...word, description: "A salted hash of the pod's spec." },
    check: { ...word, description: "A salted hash of the check." },
    newVolume: { ...choice(NEW_VOLUME), description: "Whether the container also works on a new volume." },
  },
  ["by", "image"],
);

export const NEED_FIELDS: Fields<Needs> = {
  profile: { ...choice(PROFILES), description: "The profile, in place of the one that the policies give the pod." },
  runAsUser: { ...id, description: "The UID. 0 means root, without runAsNonRoot." },
  runAsGroup: { ...id, description: "The GID; the UID by default." },
  writable: { ...paths, description: "Paths that get an empty scratch directory." },
  writableCopy: {
    ...paths,
    description: "Paths that get a scratch directory which starts as a copy of the image's, owned by its user.",
  },
  capabilities: {
    ...listOf(choice(CAPABILITIES, "a capability such as CHOWN, without CAP_"), CAPABILITIES.length),
    description: "Capabilities to give back after the profile's drop.",
  },
  lowPorts: { ...flag, description: "Lets the pod listen on ports below 1024 without a capability." },
  escalation: { ...flag, description: "Leaves privilege escalation on, for sudo and setuid programs." },
  env: { ...variables, description: "Variables such as HOME and USER, where the container has none." },
  fsGroup: {
    ...id,
    description: "The pod's fsGroup, where it has none. It changes the group and modes of stored files for good.",
  },
  tighten: {
    ...flag,
    description: "Lets these needs replace what the author wrote in a securityContext, with a tighter value only.",
  },
  proof: { ...proof, description: "How harden proved these needs, and on what. It changes no pod." },
};

export const NEED_NAMES = Object.keys(NEED_FIELDS) as (keyof Needs)[];

/** The first mistake in one container's needs. */
export const mistakeInNeeds: Shape["mistakeIn"] = objectOf(NEED_FIELDS).mistakeIn;
