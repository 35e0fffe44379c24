import { expect, test } from "vitest";
import { adviceOnDefault } from "../../plugin/health/likely-default.ts";
import { restrictionsAddedByDefaults } from "../../plugin/render/restrictions.ts";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";

const ARGS = { filename: ["app.yaml"], image: [], set: [] };
const CRASH = { reason: "Crash", container: "main" };

function adviceFor(
  line: string,
  { profile = "hardened", written = {}, cause = CRASH, args = ARGS, needs = {}, pod = {} } = {},
) {
  const volumes = [{ name: "settings", configMap: { name: "settings" } }];
  const volumeMounts = [{ name: "settings", mountPath: "/etc/app" }];
  const template = {
    metadata: { annotations: { "kubectl-app.dev/needs": JSON.stringify({ main: needs }) } },
    spec: { containers: [{ name: "main", image: "web:1", securityContext: written, volumeMounts }], volumes, ...pod },
  };
  const templates = [{ result: applyDefaults(template, { profile }) }];
  const workload = { written: { kind: "Deployment", metadata: { name: "web" } }, templates };
  const restrictions = restrictionsAddedByDefaults([workload], "prod", "shop", args);
  return adviceOnDefault({ kind: "Deployment", namespace: "prod", name: "web" }, cause, [line], restrictions);
}

const [USER, READ_ONLY, DROP] = ["non-root runAsUser", "readOnlyRootFilesystem", "drop: [ALL]"];

test.each([
  ["mkdir: can't create directory '/var/cache/x': Read-only file system", {}, READ_ONLY],
  ["Error: EROFS: read-only file system, open '/app/x'", {}, READ_ONLY],
  ["java.nio.file.FileSystemException: /etc/application: Read-only file system", {}, READ_ONLY],
  ["PermissionError: [Errno 13] Permission denied: '/data'", {}, USER],
  ["  code: 'EACCES',", {}, USER],
  ["java.nio.file.AccessDeniedException: /opt/logs", {}, USER],
  ["open /data/db: permission denied", {}, USER],
  ["chown: /data: Operation not permitted", {}, USER],
  ["chown: /data: Operation not permitted", { needs: { runAsUser: 0 } }, DROP],
  ["listen tcp :80: bind: permission denied", {}, "below 1024"],
  ["Error: listen EACCES: permission denied 0.0.0.0:80", {}, "below 1024"],
  ["java.net.BindException: Permission denied", {}, "below 1024"],
  ["exec /usr/bin/caddy: operation not permitted", {}, "file capability"],
  ['sudo: The "no new privileges" flag is set', { profile: "baseline" }, "allowPrivilegeEscalation"],
  ["ping: permission denied (are you root?)", { profile: "baseline" }, "NET_RAW"],
  ["", { cause: { ...CRASH, reason: "RootRefused" } }, "runAsNonRoot"],
  ["", { cause: { ...CRASH, reason: "CannotStart", message: "exec: /bin/x: operation not permitted" } }, DROP],
])("%j is traced to a default, given %j", (line, options, setting) => {
  const advice = adviceFor(line, options);
  expect(advice).toContain(setting);
  expect(advice).toMatch(/: kubectl app harden shop deployment\/web -f app.yaml -n prod$/);
});

test.each([
  ["touch: /x: Read-only file system", { written: { readOnlyRootFilesystem: true } }],
  ["touch: /x: Read-only file system", { profile: "restricted" }],
  ["touch: /etc/app/x: Read-only file system", {}],
  ["touch: /x: Permission denied", { written: { runAsUser: 1000 } }],
  ["touch: /x: Permission denied", { needs: { runAsUser: 1000 } }],
  ["touch: /x: Permission denied", { profile: "baseline" }],
  ["exec /usr/bin/caddy: operation not permitted", { written: { capabilities: { drop: ["ALL"] } } }],
  ["", { written: { runAsNonRoot: true }, cause: { ...CRASH, reason: "RootRefused" } }],
  ["ERROR: permission denied for table orders", {}],
  ["git@example.com: Permission denied (publickey).", {}],
  ["Error: DATABASE_URL is not set", {}],
])("no default is blamed for %j, given %j", (line, options) => {
  expect(adviceFor(line, options)).toBeUndefined();
});

test.each([
  ["git::https://me:hunter2@example.com/org/repo//prod?ref=v1", "'git::https://example.com/org/repo//prod?ref=v1'"],
  ["HTTPS://hunter2@example.com/org/repo", "https://example.com/org/repo"],
  ["https://me:hunter 2@example.com/org/repo?a=b c&token=hunter2", "https://example.com/org/repo"],
  ["https://me:12/hunter2@example.com/org/repo", "https://example.com/org/repo"],
  ["http://files/app?user=me@example.com&token=hunter2", "http://files/app"],
  ["https://example.com/repo@1/app", "https://example.com/repo@1/app"],
  ["git@example.com:org/repo", "git@example.com:org/repo"],
])("the command names -k %s without a credential", (kustomize, shown) => {
  expect(adviceFor("EROFS", { args: { filename: [], image: [], set: [], kustomize } })).toContain(`-k ${shown} `);
});

test("the command is safe to paste, and holds no credential", () => {
  const filename = ["it's $here.yaml", "https://me:hunter2@example.com/app.yaml?token=hunter2"];
  const args = { filename, image: ["web=web:2"], set: ["web.replicas=2", "web.secrets.KEY=hunter2"] };
  expect(adviceFor("EROFS", { args })).toContain(
    String.raw`-f 'it'\''s $here.yaml' -f https://example.com/app.yaml --image web=web:2 --set web.replicas=2 -n prod`,
  );
});

test.each([
  "open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
  "Error: ENOENT: no such file or directory, open '/var/run/secrets/kubernetes.io/serviceaccount/ca.crt'",
  "kubernetes.config.config_exception.ConfigException: Service token file does not exist.",
  "The connection to the server localhost:8080 was refused - did you specify the right host or port?",
])("%j is traced to the withheld token, unless the pod has one or its author withheld it", (line) => {
  expect(adviceFor(line)).toContain("automountServiceAccountToken: true");
  for (const pod of [{ serviceAccountName: "own" }, { automountServiceAccountToken: false }])
    expect(adviceFor(line, { pod })).toBeUndefined();
});
