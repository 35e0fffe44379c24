// `npm run demo [-- --keep]`: one app through the plugin, one Deployment through the webhook, and the same pod.
import { readFileSync } from "node:fs";
import { delimiter } from "node:path";
import { parseArgs } from "node:util";
import type { V1Pod } from "@kubernetes/client-node";
import colors from "picocolors";
import { messageOf } from "../../shared/kube/errors.ts";
import { PODS } from "../../shared/kube/resources.ts";
import { cleanUp, ok, repoPath, startControlPlane, type TestNamespace, until } from "../harness/index.ts";
import { serveWebhook } from "../harness/webhook.ts";
import { comparison } from "./comparison.ts";

const cwd = repoPath("test/demo");
const IMAGE = "nginxinc/nginx-unprivileged:1.30";

const say = (text: string): void => console.log(`\n${colors.bold(text)}`);
const show = (command: string, output: string): void =>
  console.log(`${colors.cyan(`$ ${command}`)}\n${output}`.trimEnd());
const cat = (file: string): void => show(`cat ${file}`, readFileSync(`${cwd}/${file}`, "utf8"));

async function kubectl(namespace: TestNamespace, args: string): Promise<void> {
  const result = await namespace.kubectl(args, { cwd });
  show(`kubectl ${args}`, result.stderr + (await ok(result)));
}

function podOf(namespace: TestNamespace, selector: string): Promise<V1Pod> {
  return until(async () => (await namespace.list<V1Pod>(PODS, selector))[0]);
}

async function demonstrate(): Promise<TestNamespace> {
  say("Starting etcd, an API server, a controller manager and the webhook, all on loopback.");
  console.log("There is no node here: pods are created and admitted, but they do not run.");
  const plane = await startControlPlane();
  await serveWebhook(plane);
  const demo = await plane.namespace({ name: "demo" });
  await ok(demo.kubectl(`run untouched --image=${IMAGE}`));

  say("1. The platform team writes one policy.");
  cat("policy.yaml");
  await kubectl(demo, "apply -f policy.yaml");

  say("2. A developer deploys an app with the plugin. The webhook does not serve this namespace yet.");
  cat("app.yaml");
  await kubectl(demo, "app apply -f app.yaml --no-wait");
  const fromPlugin = await podOf(demo, "app.kubernetes.io/name=hello");

  say("3. The namespace is handed to the webhook, and somebody uses plain kubectl.");
  await kubectl(demo, "app webhook enable demo");
  const trial = `run trial --image=${IMAGE} --dry-run=server -o json`;
  await until(async () => (await ok(demo.kubectl(trial))).includes("cost-center"));
  await kubectl(demo, `create deployment plain --image=${IMAGE}`);
  const fromWebhook = await podOf(demo, "app=plain");

  say("4. What the pods were given, beside one that was made before all this.");
  const untouched = await podOf(demo, "run=untouched");
  console.log(comparison({ "BY THE PLUGIN": fromPlugin, "BY THE WEBHOOK": fromWebhook, "BY NEITHER": untouched }));
  return demo;
}

let leaving = false;

async function leave(code: number): Promise<void> {
  if (leaving) return;
  leaving = true;
  await cleanUp();
  console.log("\nEverything is stopped and removed.");
  process.exit(code);
}

process.on("SIGINT", () => leave(130)).on("SIGTERM", () => leave(143));
try {
  const { keep } = parseArgs({ options: { keep: { type: "boolean" } } }).values;
  const demo = await demonstrate();
  if (keep) {
    say("The cluster stays up until you press Ctrl-C. In another terminal:");
    console.log(`export KUBECONFIG='${demo.kubeconfig}' PATH='${demo.env.PATH?.split(delimiter)[0]}':"$PATH"`);
    console.log("kubectl app explain deployment/plain");
  } else {
    console.log("\nTo look around for yourself: npm run demo -- --keep");
    await leave(0);
  }
} catch (error) {
  // Ctrl-C reaches the servers too, and the step that was using them fails.
  if (!leaving) console.error(`demo: ${messageOf(error)}`);
  await leave(1);
}
