import { expect, test } from "vitest";
import { containerCause } from "../../plugin/health/container-causes.ts";
import { diagnose } from "../../plugin/health/diagnosis.ts";
import { maskerFor } from "../../plugin/mask.ts";

const startError = (message: string) =>
  containerCause({
    pod: { metadata: { name: "web-0" } },
    spec: { name: "web", resources: { limits: { memory: "1Mi" } } },
    status: { state: { terminated: { reason: "StartError", message } } },
    isInit: false,
    events: [],
  });

test.each([
  "error setting cgroup config for procHooks process: unable to set memory limit to 1048576 (current usage: 2637824)",
  "container init was OOM-killed (memory limit too low?)",
])("a limit too small to start in is out of memory: %s", (message) => {
  expect(startError(message)).toMatchObject({ reason: "OutOfMemory", message: expect.stringContaining("1Mi") });
});

test("a command that the runtime quotes does not give a Secret away", async () => {
  const mask = maskerFor([{ kind: "Secret", data: { password: btoa("correct-horse") } }]);
  const cause = startError('exec: "login -p correct-horse": executable file not found in $PATH');
  expect((await diagnose(undefined, {}, cause, mask)).message).toContain("cannot run login -p ***");
});
