import { dump } from "js-yaml";
import manifest from "../package.json" with { type: "json" };

/** Describes the post-renderer to Helm 4. `helm plugin install` links to the directory that holds this text. */
export function helmPlugin(command: string, ...args: string[]): string {
  const plugin = {
    apiVersion: "v1",
    type: "postrenderer/v1",
    name: manifest.name,
    version: manifest.version,
    runtime: "subprocess",
    runtimeConfig: { platformCommand: [{ command, args }] },
  };
  return dump(plugin);
}
