import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { PODS, SERVICES } from "../../shared/kube/resources.ts";
import { json } from "../harness/apps.ts";
import { enforcing, ok, repoPath, sharedCluster, tempDir, until } from "../harness/index.ts";

const IMAGES = ["nginx:2", "node:1", "postgres:2", "redis:2", "busybox:1"];
const WORKLOADS = ["web", "api", "worker", "db", "queue", "backup"];
const PRODUCTION = [
  ...["guestbook", "-f", "app.yaml", "-f", "overlays/production.yaml"],
  ...IMAGES.map((image) => `--image=${image.split(":")[0]}=test.local/${image}`),
  // Other tests may have reserved all of the node's CPU.
  ...WORKLOADS.map((name) => `--set=${name}.resources.cpu=null`),
];
const PATIENTLY = { timeout: 240_000, interval: 1000 };

/** A team with only `edit` in a `restricted` namespace, and its own copy of the example. */
async function team() {
  const ns = await (await sharedCluster()).namespace({ labels: enforcing("restricted") });
  const user = await ns.user({ role: "edit" });
  const cwd = tempDir();
  cpSync(repoPath("examples/guestbook"), cwd, { recursive: true });
  const read = (file: string) => readFileSync(join(cwd, file), "utf8");

  async function request(path: string, init: RequestInit = {}) {
    const { clusterIP } = (await ns.get(SERVICES, "web")).spec;
    return fetch(`http://${clusterIP}:8080${path}`, { ...init, signal: AbortSignal.timeout(20_000) });
  }

  return {
    user,
    request,
    edit: (file: string, change: (text: string) => string) => writeFileSync(join(cwd, file), change(read(file))),
    apply: (message: string) => user.app(["apply", ...PRODUCTION, "-m", message], { cwd }),
    diff: () => user.app(["diff", ...PRODUCTION], { cwd }),
    status: () => json(user.app("status guestbook -o json")),
    inDatabase: (script: string) => ok(user.app(["exec", "guestbook/db", "--", "sh", "-ec", script])),
    databasePod: async () => (await ns.get(PODS, "db-0")).metadata.uid,
    async signIn() {
      const response = await until(() => request("/api/session", { method: "POST" }).then((it) => it.ok && it));
      return response.headers.get("set-cookie").split(";")[0];
    },
    sign: async (cookie: string, body: string) =>
      (await request("/api/entries", { method: "POST", headers: { cookie }, body })).status,
  };
}

test("a team takes the guestbook example through its second day, and loses no row", async () => {
  const { user, request, edit, apply, diff, status, inDatabase, databasePod, signIn, sign } = await team();
  const written: string[] = [];
  let cookie: string;

  /** One more entry goes through nginx, the API, Redis and the worker, and joins all the earlier ones. */
  async function expectServing(step: string, revision: number) {
    expect(await status(), step).toMatchObject({ phase: "Ready", revision, causes: [] });
    expect(await sign(cookie, step), step).toBe(202);
    written.unshift(step);
    const entries = async () => (await (await request("/api/entries")).json()).entries;
    await expect.poll(entries, { ...PATIENTLY, interval: 200, message: step }).toEqual(written);
  }

  const first = await apply("Open the book");
  await ok(first);
  expect(first.stderr).not.toContain("Warning");
  // The public image asks for the password. This one trusts everybody until it is told not to.
  await inDatabase(`
    psql -U postgres -c "alter user postgres password '$POSTGRES_PASSWORD'"
    sed -i 's/all all all trust/all all all scram-sha-256/' "$PGDATA/pg_hba.conf"
    psql -U postgres -c 'select pg_reload_conf()'`);
  cookie = await signIn();
  await expectServing("the first release", 1);

  // A release, with a migration.
  const firstDatabasePod = await databasePod();
  edit("src/server.mjs", (text) => text.replace("writeHead(503)", "writeHead(500)"));
  const { stdout: oneCharacter } = await diff();
  expect(oneCharacter).toMatch(/^-.*writeHead\(503\).*\n\+.*writeHead\(500\)/m);
  expect(oneCharacter.split("\n").length).toBeLessThan(40);
  edit("web/index.html", (text) => text.replace(">Sign<", ">Sign!<"));
  edit("src/migrate.mjs", (text) => `${text}await query("alter table entries add if not exists likes int");\n`);
  await ok(apply("Count likes"));
  expect(await inDatabase("psql -U postgres -Atc 'select count(likes) from entries'")).toBe("0\n");
  await until(async () => (await (await request("/")).text()).includes("Sign!"));
  await expectServing("a release", 2);

  // A broken release.
  const importLine = 'import "left-pad";\n';
  edit("src/server.mjs", (text) => importLine + text);
  const broken = await apply("Pad the entries");
  expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining("Cannot find package 'left-pad'") });
  expect(broken.stderr).toContain("rolled back to revision 2");
  expect(await ok(user.app("history guestbook 3"))).toContain("Cannot find package 'left-pad'");
  expect(await ok(user.app("history guestbook"))).toMatch(/^2 .*current.*Count likes\n3 +failed .*Pad the entries/m);
  expect((await status()).warnings).toContainEqual(expect.stringContaining("revision 3 failed and was rolled back"));
  edit("src/server.mjs", (text) => text.replace(importLine, ""));
  await expectServing("a broken release", 2);
  expect(await databasePod()).toBe(firstDatabasePod);

  await ok(user.app("restart guestbook/db"));
  expect(await databasePod()).not.toBe(firstDatabasePod);
  await expectServing("a restart of the database", 4);

  // A backup, which holds every row.
  expect(await ok(user.app("run guestbook/backup"))).toMatch(/^saved .*\.dump\n$/);
  const dump = await ok(user.app("run guestbook/backup -- pg_restore --data-only --file=- /backups/latest.dump"));
  for (const entry of written) expect(dump).toContain(`\t${entry}\t`);
  await expectServing("a backup", 4);

  // A backup that fails over a damaged table. A Job made from a CronJob counts as one of its runs.
  await inDatabase(`
    psql -U postgres -c 'create table damaged (n int)' -c checkpoint
    rm "$PGDATA/$(psql -U postgres -Atc "select pg_relation_filepath('damaged')")"`);
  await ok(user.kubectl("create job tonight --from=cronjob/backup"));
  await ok(user.kubectl('patch job tonight -p {"spec":{"backoffLimit":0}}'));
  const degraded = await until(async () => {
    const now = await status();
    return now.objects.some(({ summary }) => summary.endsWith("job/tonight, failed")) && now;
  }, PATIENTLY);
  expect(degraded).toMatchObject({ phase: "Degraded", causes: [{ object: { kind: "CronJob", name: "backup" } }] });
  expect(degraded.causes[0].log.join("\n")).toContain('Dumping the contents of table "damaged" failed');
  expect((await user.app("run guestbook/backup")).code).toBe(1);
  expect((await status()).phase).toBe("Degraded");
  await inDatabase("psql -U postgres -c 'drop table damaged'");
  await ok(user.app("run guestbook/backup"));
  await expectServing("a failing backup", 4);

  expect(await ok(user.app("run guestbook/api -- node /app/count.mjs"))).toBe(`${written.length} entries\n`);
  await expectServing("a one-off command", 4);

  // A new session key ends the old sessions, and nothing prints either key.
  const key = () => ok(user.app("secret get guestbook session/key"));
  const oldKey = await key();
  const rotation = await user.app("secret rotate guestbook session/key");
  const printed = [await ok(rotation), rotation.stderr, await ok(user.app("history guestbook 5 -o yaml"))].join("");
  const newKey = await key();
  expect(newKey).not.toBe(oldKey);
  for (const value of [oldKey, newKey]) expect(printed).not.toContain(value);
  expect(await sign(cookie, "with the old key")).toBe(401);
  cookie = await signIn();
  await expectServing("a rotated session key", 5);
}, 900_000);
