import type { KubeObject } from "../../shared/kube/objects.ts";
import { toYaml } from "../report/yaml.ts";

export function toManifest(objects: readonly KubeObject[]): string {
  return objects.map(toYaml).join("---\n");
}
