import { dump } from "js-yaml";
import manifest from "../../package.json" with { type: "json" };
import { sha256 } from "./archive.ts";
import { executableName } from "./executable.ts";

export const ARCHIVE_NAME = /^kubectl-app-(?<os>[a-z]+)-(?<arch>[a-z0-9]+)\.tar\.gz$/;

const DESCRIPTION = `Deploys manifests or a ten-line Workload with safe pod defaults, names the cause of a
failed rollout and rolls it back. It finds the least that an image needs to run
under Pod Security "restricted", and installs a webhook that gives every other
pod the same defaults.
`;

/** A platform for each archive among these files, to be downloaded from the repository's release. */
export function krewManifest(files: ReadonlyMap<string, Buffer | string>, repository: string): string {
  const version = `v${manifest.version}`;
  const platforms = [...files.keys()].sort().flatMap((name) => {
    const { os, arch } = ARCHIVE_NAME.exec(name)?.groups ?? {};
    if (!os) return [];
    const uri = `${repository}/releases/download/${version}/${name}`;
    return {
      selector: { matchLabels: { os, arch } },
      uri,
      sha256: sha256(files.get(name) ?? ""),
      bin: executableName(os),
    };
  });
  const spec = {
    version,
    homepage: repository,
    shortDescription: "Deploy apps and lock their pods down",
    description: DESCRIPTION,
    caveats: `Completion, kustomize and Helm 4 each take one more step:\n${repository}/blob/${version}/docs/install.md#krew\n`,
    platforms,
  };
  const plugin = {
    apiVersion: "krew.googlecontainertools.github.com/v1alpha2",
    kind: "Plugin",
    metadata: { name: "app" },
    spec,
  };
  return dump(plugin, { lineWidth: -1 });
}
