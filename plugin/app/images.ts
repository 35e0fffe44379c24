import { isRecord } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { repositoryOf } from "../../shared/policy/image-pattern.ts";
import { didYouMean, InputError } from "./errors.ts";

const HUB = "docker.io";

export function registryOf(image: string): string {
  return /^([^/]*[.:][^/]*|localhost)\//.exec(image)?.[1] ?? HUB;
}

/** "nginx" and "docker.io/library/nginx" are one image. */
function shortest(image: string): string {
  return image.replace(/^(index\.)?docker\.io\//, "").replace(/^library\//, "");
}

/** At any depth, so that the pod templates of custom resources count. */
function containersIn(value: unknown, field = ""): { image: string }[] {
  if (Array.isArray(value)) {
    if (field !== "containers" && field !== "initContainers") return value.flatMap((item) => containersIn(item));
    return value.filter((item) => isRecord(item) && typeof item.image === "string");
  }
  return isRecord(value) ? Object.entries(value).flatMap(([key, item]) => containersIn(item, key)) : [];
}

function parseOverride(text: string): [string, string] {
  const [, from, to] = /^([^\s=]+)=([^\s=]*[^\s=:@])$/.exec(text) ?? [];
  if (from && to) return [shortest(from), to];
  throw new InputError(`--image ${text}: expected REPO=REF, such as nginx=nginx:1.30`);
}

interface ImageOverrides {
  /** The image to run in place of this one; itself, if no `--image` names it. */
  imageFor(image: string): string;
  /** A copy of the objects in which each container has its `imageFor`. */
  applyTo(objects: KubeObject[]): KubeObject[];
  /** Throws for each `--image` that names none of the images seen so far. */
  requireAllUsed(): void;
}

/** Reads each `--image REPO=REF`. A REPO with a tag means that tag alone, and wins over one without. */
export function imageOverrides(flags: string[]): ImageOverrides {
  const wanted = new Map(flags.map(parseOverride));
  const seen = new Set<string>();

  function imageFor(written: string): string {
    const image = shortest(written);
    seen.add(image).add(repositoryOf(image));
    return wanted.get(image) ?? wanted.get(repositoryOf(image)) ?? written;
  }

  function applyTo(objects: KubeObject[]): KubeObject[] {
    if (wanted.size === 0) return objects;
    const copy = structuredClone(objects);
    // A YAML alias makes the same container turn up twice, and it must be replaced only once.
    for (const container of new Set(containersIn(copy))) container.image = imageFor(container.image);
    return copy;
  }

  function requireAllUsed(): void {
    const repositories = [...new Set([...seen].map(repositoryOf))];
    const problems = [...wanted.keys()]
      .filter((from) => !seen.has(from))
      .map((from) => {
        const fix = didYouMean(from, repositories) || `; the input has ${repositories.join(", ") || "none"}`;
        return `--image ${from}: no container has this image${fix}`;
      });
    if (problems.length > 0) throw new InputError(problems.join("\n"));
  }

  return { imageFor, applyTo, requireAllUsed };
}
