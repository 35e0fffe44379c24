import { describe, expect, test } from "vitest";
import { canUse } from "../../../plugin/harden/search/access.ts";
import { denialsIn, keyOfDenial } from "../../../plugin/harden/search/denials.ts";
import { deniedDirectories, writtenDirectories } from "../../../plugin/harden/search/directories.ts";
import { realPath } from "../../../shared/defaults/volumes.ts";

describe("the directory to make writable", () => {
  test.each([
    ["is that of a written file", { files: ["/data/dump"], directories: ["/data"] }, ["/data"]],
    [
      "is copied if the image has files in it",
      { files: ["/app/cache/a"], directories: ["/app/cache"], mixed: ["/app/cache"] },
      ["/app/cache+"],
    ],
    ["is copied if a file of the image was changed in place", { files: ["/etc/app/app.conf"] }, ["/etc/app+"]],
    [
      "is the empty one in which several were made",
      { directories: ["/var/lib/web", "/var/lib/web/a", "/var/lib/web/b"] },
      ["/var/lib/web"],
    ],
    [
      "is the new one, not the code beside it",
      { files: ["/app/logs/x/a"], directories: ["/app", "/app/logs", "/app/logs/x"], mixed: ["/app"] },
      ["/app/logs"],
    ],
    [
      "is never all of /srv or /var/lib",
      { directories: ["/srv", "/srv/work", "/var/lib", "/var/lib/x"] },
      ["/srv/work", "/var/lib/x"],
    ],
    [
      "is one that held a file for a moment",
      { directories: ["/var/spool/up"], mixed: ["/var/spool/up"] },
      ["/var/spool/up+"],
    ],
    [
      "is not one that the runtime changed for a mount",
      {
        files: ["/etc/hosts"],
        directories: ["/", "/etc", "/run", "/run/secrets"],
        mounts: ["/etc/hosts", "/run/secrets/a"],
      },
      [],
    ],
    [
      "is one above a mount if it changed long after the start",
      { directories: ["/run"], late: ["/run"], mounts: ["/run/secrets/a"] },
      ["/run"],
    ],
    ["is the root for a file at the top", { files: ["/app.db"], directories: ["/"], mixed: ["/"] }, ["/+"]],
    ["is not /tmp, which the profile provides", { files: ["/tmp/a/b"], directories: ["/tmp", "/tmp/a"] }, []],
  ])("%s", (_, changes, expected) => {
    const written = writtenDirectories({
      files: [],
      directories: [],
      derived: [],
      mixed: [],
      late: [],
      mounts: [],
      ...changes,
    });
    expect(written.map(({ path, hasContent }) => `${path}${hasContent ? "+" : ""}`)).toEqual(expected);
  });
});

describe("a denial", () => {
  const directories = new Map(
    Object.entries({ "/data": { isEmpty: true }, "/app": { isEmpty: false }, "/var/lib/web": { isEmpty: true } }),
  );

  test.each([
    [
      '2026/01/02 [emerg] 1#1: mkdir() "/var/lib/web/body" failed (30: Read-only file system)',
      "read-only",
      ["/var/lib/web"],
    ],
    ["Error: EROFS: read-only file system, mkdir '/app/uploads'", "read-only", ["/app/uploads"]],
    ["OSError: [Errno 30] Read-only file system: 'cache/report'", "read-only", ["/app/cache"]],
    ["/usr/local/bin/start: line 3: /var/run/app.pid: Permission denied", "permission", ["/run"]],
    ["/entry.sh: can't create out.txt: Read-only file system", "read-only", ["/app"]],
    ["java.nio.file.AccessDeniedException: /opt/x/logs/a.log", "permission", ["/opt/x/logs"]],
    ["chown: changing ownership of '/data': Operation not permitted", "operation", ["/data"]],
    ["exec /usr/bin/server: operation not permitted", "operation", []],
    ["open /proc/sys/net/core/somaxconn: permission denied", "permission", []],
    ["bind() to unix socket /run/app/sock failed: Permission denied", "permission", ["/run/app"]],
  ])("%s", (line, type, paths) => {
    const [denial] = denialsIn("app", `starting\n${line}\n`);
    expect([denial.type, deniedDirectories(denial, { workingDirectory: "/app", directories })]).toEqual([type, paths]);
  });

  test.each([
    "listen tcp :80: bind: permission denied",
    "Error: listen EACCES: permission denied 0.0.0.0:443",
    "java.net.BindException: Permission denied",
  ])("%s is about a port", (line) => expect(denialsIn("app", line)).toMatchObject([{ type: "port" }]));

  test("is the same one at another time, in another process and with another temporary name", () => {
    const key = (line) => keyOfDenial(denialsIn("app", line)[0]);
    expect(key("10:01 [7] /a/tmpxyz: Permission denied")).toBe(key("10:02 [19] /a/tmpabc: Permission denied"));
    expect(key("10:01 [7] nice: Permission denied")).toBe(key("10:02 [19] nice: Permission denied"));
    expect(key("/a/x: Permission denied")).not.toBe(key("/b/x: Permission denied"));
  });
});

test.each([
  ["its own files", [5, 5, 0o700], [[5, 5, 0o600]], true],
  ["another user's files", [6, 6, 0o777], [[6, 6, 0o644]], false],
  ["files that its pod's group may write", [0, 9, 0o770], [[6, 9, 0o660]], true],
  ["its own files in a top directory of root's", [0, 0, 0o755], [[5, 5, 0o600]], true],
  ["an empty volume of root's", [0, 0, 0o755], [], false],
  [
    "its own files and one of root's",
    [5, 5, 0o700],
    [
      [5, 5, 0o600],
      [0, 0, 0o600],
    ],
    false,
  ],
])("whether a user can use %s", (_, top, files, expected) => {
  const owner = ([uid, gid, mode]) => ({ uid, gid, mode });
  expect(canUse({ uid: 5, gid: 5 }, [9], { top: owner(top), files: files.map(owner) })).toBe(expected);
});

test.each([
  ["/var/run", "/run"],
  ["/var/run/app/", "/run/app"],
  ["/var/run-data", "/var/run-data"],
  ["/", "/"],
])("a volume that is mounted at %s covers %s", (mountPath, covered) => {
  expect(realPath(mountPath)).toBe(covered);
});

test("a denial is found at the end of a very long line", () => {
  const line = `{"trace": "${"x".repeat(50_000)}", "error": "open /data/a.db: read-only file system"}`;
  expect(denialsIn("app", line)).toMatchObject([{ type: "read-only", paths: ["/data/a.db"] }]);
});
