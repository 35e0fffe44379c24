// `npm run test:matrix [-- FILE...]`: the unit and cluster tiers on each Kubernetes and Node.js that the README names.
import { spawnSync } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { findCondaTool } from "./harness/binaries.ts";
import { repoPath } from "./harness/files.ts";

const PAIRS = [
  { kubernetes: "1.30", major: "24" },
  { kubernetes: "1.34", major: "20" },
];

const results: string[] = [];
for (const { kubernetes, major } of PAIRS) {
  const node = process.versions.node.startsWith(`${major}.`) ? process.execPath : await findCondaTool("node", major);
  const title = `Kubernetes ${kubernetes}, Node ${major}`;
  console.log(`== ${title}`);
  const PATH = `${dirname(node)}${delimiter}${process.env.PATH}`;
  const env = { ...process.env, PATH, KUBERNETES_VERSION: kubernetes, TEST_KUBECONFIG: undefined };
  const { status } = spawnSync("npm", ["test", "--silent", "--", ...process.argv.slice(2)], {
    cwd: repoPath(),
    env,
    stdio: "inherit",
  });
  results.push(`${status === 0 ? "passed" : "FAILED"}  ${title}`);
  if (status !== 0) process.exitCode = 1;
}
console.log(results.join("\n"));
