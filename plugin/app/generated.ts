import { parseRecord } from "../../shared/json.ts";
import type { KubeObject, Labels } from "../../shared/kube/objects.ts";
import { GENERATE, WORKLOAD } from "./app.ts";
import { Failure } from "./errors.ts";

export interface CertificateRecipe {
  /** The Secret of the CA, in the app's namespace. */
  issuer: string;
  commonName: string;
  organizations: string[];
  names: string[];
  days: number;
  /** A duration such as "90s", which takes the place of `days`. */
  lifetime?: string;
}

/** The value of the annotation `GENERATE`, without its version. It has one of `keys`, `authority` and `certificate`. */
interface Recipe {
  /** For each key, a length or a kind of private key. */
  keys?: Record<string, number | "rsa">;
  authority?: true;
  /** Beside `authority`: how long the CA is valid, as a duration such as "90d". */
  lifetime?: string;
  certificate?: CertificateRecipe;
}

const VERSION = 1;

export function recipeAnnotation(recipe: Recipe): Labels {
  return { [GENERATE]: JSON.stringify({ version: VERSION, ...recipe }) };
}

export function recipeOf({ kind, metadata }: KubeObject): Recipe | undefined {
  const text = kind === "Secret" ? metadata.annotations?.[GENERATE] : undefined;
  if (text === undefined) return undefined;
  const recipe = parseRecord(text);
  if (recipe?.version === VERSION) return recipe as Recipe;
  throw new Failure(
    `cannot read ${GENERATE} on Secret ${metadata.name}: it was edited, or is from a newer kubectl-app`,
  );
}

/** The keys of a Secret that are made in the cluster. */
export function generatedKeys(secret: KubeObject): string[] {
  const { keys = {}, authority, certificate } = recipeOf(secret) ?? {};
  if (certificate) return ["tls.crt", "tls.key", "ca.crt"];
  return authority ? ["tls.crt", "tls.key"] : Object.keys(keys);
}

export function isWorkloadSecret({ kind, metadata }: KubeObject): boolean {
  return kind === "Secret" && metadata.annotations?.[WORKLOAD] !== undefined;
}
