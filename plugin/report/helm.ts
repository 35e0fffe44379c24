import { writeFile } from "node:fs/promises";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { printable, type Terminal } from "./output.ts";
import { toManifest } from "./yaml.ts";

/**
 * Helm discards the stderr of a post-renderer that succeeds. So warnings also go into the manifest as comments, which
 * `helm template` and `helm get manifest` show, and to the user's terminal if there is one.
 */
export async function printForHelm(objects: KubeObject[], warnings: string[], terminal: Terminal): Promise<void> {
  const text = warnings.map((warning) => `Warning: kubectl-app: ${printable(warning).replace(/\s/g, " ")}\n`);
  // Helm takes empty output for a failure.
  const manifest = toManifest(objects) || "# The chart has no objects.\n";
  terminal.stdout.write(text.map((line) => `# ${line}`).join("") + manifest);
  if (text.length === 0 || terminal.stderr.isTerminal) return;
  await writeFile("/dev/tty", text.join(""), { flag: "r+" }).catch(() => {});
}
