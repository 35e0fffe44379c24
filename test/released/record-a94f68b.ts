// tsx test/released/record-a94f68b.ts CHECKOUT: writes recorded/a94f68b.json by running the built release in that directory.
import assert from "node:assert";
import { resolve } from "node:path";
import { cleanUp, ok, startProxy } from "../harness/index.ts";
import { APPS, clockAt, pluginOf } from "./build.ts";
import { BROKEN_IMAGE } from "./kubelet.ts";
import { appliedThrough, save, storedOf } from "./recording.ts";
import { APPLY_STORE, INPUT_ENV, startPlainCluster } from "./story.ts";

const DAY = 24 * 60 * 60 * 1000;

try {
  const ns = await startPlainCluster();
  const proxy = await startProxy(ns);
  const app = pluginOf(resolve(process.argv[2], "dist"), { env: { ...proxy.env, ...INPUT_ENV } }, APPS);
  await ok(app(`${APPLY_STORE} --history-max 7 -m First`));
  await ok(app("secret rotate store api/session"));
  assert.equal((await app(`${APPLY_STORE} --image test.local/web=${BROKEN_IMAGE}`)).code, 1);

  // By then the certificate is due.
  const time = new Date(Date.now() + 25 * DAY).toISOString();
  await ok(app("refresh store --no-wait", clockAt(time)));
  await ok(app("scale store/web --replicas 2 --no-wait", clockAt(time)));
  const { revisions } = JSON.parse(await ok(app("history store -o json")));
  const history = revisions.map((revision) => ({ ...revision, by: undefined }));
  const later = new Date(Date.parse(time) + DAY).toISOString();
  save("a94f68b", { time: later, history, ...(await storedOf(ns, "store", appliedThrough(proxy))) }, 2);
} finally {
  await cleanUp();
}
