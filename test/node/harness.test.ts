import { expect, test } from "vitest";
import { loadImage, ok, sharedCluster, until } from "../harness/index.ts";

const cluster = await sharedCluster();

test.concurrent("the nginx image serves, and tests can reach its Service", async () => {
  const ns = await cluster.namespace();
  await ok(ns.kubectl("run web --image=test.local/nginx:1 --port=80 --expose"));
  const address = await ok(ns.kubectl("get service web -o jsonpath={.spec.clusterIP}"));
  const response = await until(() => fetch(`http://${address}/`, { signal: AbortSignal.timeout(1000) }));
  expect(await response.text()).toContain("Welcome to nginx");
});

test.concurrent("an image made from a program runs it as the given user", async () => {
  await loadImage("test.local/jq:1", ["jq"], "1234");
  const ns = await cluster.namespace();
  const script = 'jq -n "$(id -u) + 1"';
  await ok(ns.kubectl(["run", "jq", "--image=test.local/jq:1", "--restart=Never", "--", "sh", "-c", script]));
  expect(await until(() => ok(ns.kubectl("logs jq")))).toBe("1235\n");
});
