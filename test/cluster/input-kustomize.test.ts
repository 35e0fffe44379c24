import { beforeAll, expect, test } from "vitest";
import { binary, offline, ok, tempDir } from "../harness/index.ts";

beforeAll(() => binary("kubectl"));

test("-k reads what kustomize builds", async () => {
  const cwd = tempDir({
    "-prod/kustomization.yaml": "namePrefix: prod-\nresources: [service.yaml]\n",
    "-prod/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n",
  });
  expect(await ok(offline.app("render -k -prod", { cwd }))).toContain("name: prod-web\n");
});

test("kustomize's errors are input errors, without the values that it quotes", async () => {
  const literal = tempDir({ "kustomization.yaml": "secretGenerator:\n- name: a\n  literals: [hunter2]\n" });
  const nameless = tempDir({
    "kustomization.yaml": "resources: [a.yaml]\n",
    "a.yaml": "kind: Secret\nstringData: {a: hunter2}\n",
  });
  for (const directory of [literal, nameless, tempDir()]) {
    const { code, stderr } = await offline.app(["render", "-k", directory]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(`${directory}: kustomize failed: `) });
    expect(stderr).not.toContain("hunter2");
  }
});

test("without kubectl, -k says so", async () => {
  const { stderr } = await offline.app("render -k .", { env: { PATH: tempDir() } });
  expect(stderr).toBe("error: -k runs kubectl, which is not on the PATH\n");
});
