// `npm run test:matrix [-- FILE...]`: the unit and cluster tiers on each Kubernetes and Node.js that the README names.
import { spawnSync } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { findCondaTool } from "./harness/binaries.ts";
import { repoPath } from "./harness/files.ts";

const KUBERNETES = ["1.30", "1.34"];
const NODE = ["20", "24"];

const results: string[] = [];
for (const major of NODE) {
  const node = process.versions.node.startsWith(`${major}.`) ? process.execPath : await findCondaTool("node", major);
  for (const version of KUBERNETES) {
    const title = `Kubernetes ${version}, Node ${major}`;
    console.log(`== ${title}`);
    const PATH = `${dirname(node)}${delimiter}${process.env.PATH}`;
    const env = { ...process.env, PATH, KUBERNETES_VERSION: version, TEST_KUBECONFIG: undefined };
    const { status } = spawnSync("npm", ["test", "--silent", "--", ...process.argv.slice(2)], {
      cwd: repoPath(),
      env,
      stdio: "inherit",
    });
    results.push(`${status === 0 ? "passed" : "FAILED"}  ${title}`);
    if (status !== 0) process.exitCode = 1;
  }
}
console.log(results.join("\n"));
