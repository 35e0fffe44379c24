import { expect, test } from "vitest";
import { failFast } from "../../plugin/health/fail-fast.ts";

const health = (name, state, causes = [], pods = []) => ({
  ref: { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name },
  state,
  summary: "",
  causes,
  pods,
});
const crashed = (crashes) =>
  health("web", "progressing", [{ reason: "Crash", outlook: "dependent", crashes, pod: "web-1" }]);
const service = { ...health("web", "ready"), ref: { apiVersion: "v1", kind: "Service", name: "web" } };
const unpulled = health("web", "progressing", [{ reason: "ImagePull", outlook: "terminal" }]);

/** The second at which the wait would end, within two minutes. */
function endOf(healthsAt: (second: number) => object[]): number | undefined {
  let history = new Map();
  for (let second = 0; second < 120; second++) {
    const verdict = failFast(history, [...healthsAt(second), service], second * 1000);
    if (verdict.fatal.length > 0) return second;
    history = verdict.history;
  }
}

/** When the kubelet's back-off lets a container that dies at once crash. */
const crashesBy = (second) => [0, 1, 12, 33, 74].filter((time) => time <= second).length;
const dbUpAt = (time) => (second) => [
  crashed(crashesBy(second)),
  health("db", second < time ? "progressing" : "ready"),
];

test("a crash loop ends the wait after fifteen seconds, and one crash never does", () => {
  expect(endOf((second) => [crashed(crashesBy(second))])).toBe(15);
  expect(endOf(() => [crashed(1)])).toBeUndefined();
});

test("crashes count only from a run that began well after the rest of the app was up", () => {
  expect(endOf(dbUpAt(3))).toBe(17);
  expect(endOf(dbUpAt(15))).toBe(33);
  expect(endOf(dbUpAt(31))).toBe(74);
  expect(endOf(dbUpAt(200))).toBeUndefined();
});

test("an image that does not exist ends the wait in two seconds, whatever the rest of the app does", () => {
  expect(endOf(() => [unpulled, health("db", "progressing")])).toBe(2);
});

test.each(["web:8080", "example.com:443, web:8080", "example.com:443 web:8080", "example.com:443\nhttp://web/ready"])(
  "a pod that only waits for the failing workload does not keep the wait going: %j",
  (targets) => {
    const waiting = {
      metadata: { annotations: { "kubectl-app.dev/wait-for": targets } },
      status: { initContainerStatuses: [{ name: "app-init", state: { running: {} } }] },
    };
    expect(endOf((second) => [crashed(crashesBy(second)), health("worker", "progressing", [], [waiting])])).toBe(15);
  },
);

const stuck = (outlook, pods = []) => health("web", "progressing", [{ reason: "Quota", outlook }], pods);
const readyPods = (count) => Array(count).fill({ status: { conditions: [{ type: "Ready", status: "True" }] } });
const job = (succeeded) => ({ ...stuck("dependent"), ref: { apiVersion: "batch/v1", kind: "Job" }, succeeded });
const db = (second) => health("db", second < 30 ? "progressing" : "ready");
const claim = { ...health("data", "progressing"), ref: { apiVersion: "v1", kind: "PersistentVolumeClaim" } };

test.each([
  ["a transient cause never ends the wait", () => [stuck("transient")], undefined],
  ["a dependent cause ends it after the grace period", () => [stuck("dependent")], 15],
  ["its time does not run while another workload starts", (second) => [stuck("dependent"), db(second)], 44],
  ["a pending claim is not another workload starting", () => [stuck("dependent"), claim], 15],
  ["a pod that becomes ready starts the time again", (second) => [stuck("dependent", readyPods(+(second >= 10)))], 25],
  [
    "a cause that comes back starts afresh",
    (second) => [second % 20 < 10 ? stuck("dependent") : health("web", "progressing")],
    undefined,
  ],
  ["a Job's pod that succeeds starts the time again", (second) => [job(+(second >= 10))], 25],
  [
    "a cause that has gone ends nothing",
    (second) => [second < 10 ? stuck("dependent") : health("web", "ready")],
    undefined,
  ],
])("%s", (_, healthsAt, end) => {
  expect(endOf(healthsAt)).toBe(end);
});

test("the history that it is given is not changed", () => {
  const { history } = failFast(new Map(), [crashed(1)], 0);
  const copy = structuredClone(history);
  failFast(history, [crashed(3), health("db", "progressing")], 20_000);
  expect(history).toEqual(copy);
});
