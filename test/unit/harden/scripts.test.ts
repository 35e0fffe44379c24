import { execFileSync } from "node:child_process";
import { chmodSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parseObservation } from "../../../plugin/harden/scripts/observe.ts";
import { LIST_OWNERS, parseOwners } from "../../../plugin/harden/scripts/owners.ts";
import { tempFile } from "../../harness/index.ts";

const listOwners = (path) => execFileSync("sh", ["-c", LIST_OWNERS, "sh", path], { encoding: "utf8" });
const printed = (...lines) =>
  ["begin .", "self 0 0 /root", ...lines, "end ."].map((line) => `kubectl-app-saw ${line}`).join("\n");

test("the owners in a volume are summed up to a line for each owner and mode", () => {
  const directory = dirname(tempFile(""));
  for (let count = 0; count < 3000; count++)
    writeFileSync(join(directory, `file ${count}`), "", { mode: count % 2 ? 0o644 : 0o444 });
  chmodSync(join(directory, "file 1500"), 0o600);
  const output = listOwners(directory);
  expect(parseOwners(output).files.map(({ mode }) => mode)).toEqual(expect.arrayContaining([0o444, 0o600, 0o644]));
  expect(output.split("\n").length).toBeLessThan(10);
});

test("a list that was cut short, or of a volume that is not there, is unknown", () => {
  const output = listOwners(dirname(tempFile("")));
  expect(parseOwners(output)).not.toBe("unknown");
  expect([parseOwners(output.replace(/.*end \.\n/, "")), parseOwners(listOwners("/no/such/volume"))]).toEqual([
    "unknown",
    "unknown",
  ]);
});

test("so is a look into a container that lacks its first or last line", () => {
  const output = printed("file /data/a");
  expect(parseObservation(output).written).toMatchObject([{ path: "/data" }]);
  expect(
    [output.replace(/.*begin \./, ""), output.replace(/.*end \./, "")].map((cut) => parseObservation(cut)),
  ).toEqual([undefined, undefined]);
});

test("the runtime's mount points are no writes, and a write in a VOLUME is one need", () => {
  const changed = ["/", "/etc", "/run", "/run/secrets", "/run/secrets/kubernetes.io"].map((path) => `changed ${path}`);
  const mounts = [
    "mount /etc/hosts",
    "mount /run/secrets/kubernetes.io/serviceaccount",
    "volume /srv/wiki",
    "volume /srv/data",
  ];
  const { written } = parseObservation(printed(...changed, ...mounts, "volume-file /srv/data/a/b/c"));
  expect(written).toMatchObject([{ path: "/srv/data", example: "/srv/data/a/b/c" }]);
});

test("a value from a Secret that only looks like a path is not kept", () => {
  const { named } = parseObservation(
    printed(
      "named secret-variable KEY directory / /k3Jx9",
      "named secret-variable DIR directory /var/lib /var/lib/app",
    ),
  );
  expect(named.map(({ path }) => path)).toEqual(["/var/lib/app"]);
});
