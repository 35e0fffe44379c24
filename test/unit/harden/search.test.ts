import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { observationOf, simulate, user, wrote } from "./simulation.ts";

const readOnly = (path) => `cannot create ${path}: Read-only file system`;
const claim = (owners) => [{ volume: "data", owners, isClaim: true }];
const ownedBy = (uid, mode = 0o700) => ({ top: { ...user(uid), mode }, files: [{ ...user(uid), mode }] });
const checked = (program) => ({ test: "check", ...program });
const triesOf = ({ trials }) => [...trials.values()].filter(({ candidate }) => candidate.type === "needs");

const database = {
  image: "example.test/dbms:3",
  runsAs: user(999),
  accounts: { dbms: 999 },
  directories: { "/var/lib/db": [999, true], "/run/db": [999, true] },
  written: [wrote("/var/lib/db"), wrote("/run/db")],
  run({ uid, hasCopy, canWrite }) {
    if (uid !== 999 && uid !== 0) return "no such user";
    if (!hasCopy("/var/lib/db")) return "chmod /var/lib/db: Operation not permitted";
    return !canWrite("/run/db") && readOnly("/run/db/lock");
  },
};

const proxy = {
  hasMaster: true,
  runsAs: user(33),
  ports: [80],
  directories: { "/run": [0, false], "/var/cache/proxy": [0, true] },
  written: [wrote("/run", true), wrote("/var/cache/proxy")],
  run({ canWrite, lowPorts, uid }) {
    if (!canWrite("/var/cache/proxy")) return 'mkdir() "/var/cache/proxy/a" failed (30: Read-only file system)';
    if (!lowPorts && uid !== 0) return "bind() to 0.0.0.0:80 failed (13: Permission denied)";
    return !canWrite("/run") && readOnly("/var/run/proxy.pid");
  },
};

const lateWriter = { runsAs: user(998), workingDirectory: "/data", directories: { "/data": [998, true] } };
const withSudo = {
  startsAs: user(1001),
  sudoers: [1001],
  run({ escalation, can, profile }) {
    if (!escalation && profile !== "none") return 'sudo: The "no new privileges" flag is set';
    return !can("SETUID", "SETGID") && "sudo: setresuid: Operation not permitted";
  },
};
const atHome = { home: "/root", directories: { "/root": [0, false, 0o700] } };
const cron = {
  accounts: { feeds: 70 },
  switches: [{ pid: 1, file: "/etc/cron.d/feed", kind: "timetable", words: ["feeds"] }],
};

const DATABASE_NEEDS = { runAsUser: 999, writable: ["/run/db"], writableCopy: ["/var/lib/db"] };
const PROXY_NEEDS = { runAsUser: 33, lowPorts: true, writable: ["/run", "/var/cache/proxy"] };
const SUDO_NEEDS = { runAsUser: 1001, escalation: true, capabilities: ["SETGID", "SETUID"] };
const SWITCHING = ["AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"];
const AS_ROOT = { runAsUser: 0, capabilities: [...SWITCHING, "SYS_CHROOT"] };
const derived = (path) => ({ ...wrote(path), isDerived: true });

const CHECKED = [
  ["a program that is not root keeps its user, and gets nothing else", { startsAs: user(11211) }, { runAsUser: 11211 }],
  ["a root master with workers gets their user, its paths and its port", proxy, PROXY_NEEDS],
  ["a database gets its own user, and a directory that is its own", database, DATABASE_NEEDS],
  ["a directory that the check does not write is not kept", lateWriter, { runAsUser: 998 }],
  [
    "a directory in which the image has files is copied",
    { written: [wrote("/srv/cache", true)] },
    { writableCopy: ["/srv/cache"] },
  ],
  [
    "a path that a live pod wrote counts too",
    { live: [observationOf({ written: [wrote("/srv/uploads")] })] },
    { writable: ["/srv/uploads"] },
  ],
  ["a path in one of the author's volumes is left alone", { mounts: ["/srv"], written: [wrote("/srv/cache")] }, {}],
  [
    "caches of the code beside them are not kept",
    { written: ["a", "b", "c"].map((name) => derived(`/app/${name}/.cache`)) },
    {},
  ],
  [
    "other directories of one name are all kept",
    { written: ["a", "b", "c"].map((name) => wrote(`/${name}/logs`)) },
    { writable: ["/a/logs", "/b/logs", "/c/logs"] },
  ],
  [
    "hundreds of directories become one copy of the directory above them",
    {
      directories: { "/srv/sites": [0, false] },
      written: Array.from({ length: 300 }, (_, n) => wrote(`/srv/sites/${n}/logs`)),
    },
    { writableCopy: ["/srv/sites"] },
  ],
  [
    "a write at the top keeps its user and a writable root",
    { written: [wrote("/", true)] },
    { profile: "restricted", runAsUser: 0 },
  ],
  [
    "a directory that is too large to copy keeps a writable root",
    {
      startsAs: user(5),
      directories: { "/app": [5, false] },
      sizes: { "/app": 900_000 },
      written: [wrote("/app", true)],
    },
    { profile: "restricted", runAsUser: 5 },
  ],
  [
    "a file capability is given back",
    { run: ({ can }) => !can("NET_BIND_SERVICE") && "exec /usr/bin/server: operation not permitted" },
    { capabilities: ["NET_BIND_SERVICE"] },
  ],
  ["a new user keeps the old home", atHome, { env: { HOME: "/root" } }],
  [
    "and can reach a volume in it",
    { ...atHome, mounts: ["/root/.store"] },
    { env: { HOME: "/root" }, writable: ["/root"] },
  ],
  [
    "what the image has in that home for the program keeps it root",
    { ...atHome, programs: ["aria"], homeEntries: ["/root/.aria2"] },
    { runAsUser: 0 },
  ],
  [
    "what it has there for another program does not",
    { ...atHome, homeEntries: ["/root/.other"] },
    { env: { HOME: "/root" } },
  ],
  [
    "a file that it may not read is not hidden under scratch",
    {
      secrets: { "/etc/app/auth": { ...user(0), mode: 0o600 } },
      run: (it) => it.uid !== 0 && !it.hasCopy("/etc/app") && { warns: "/etc/app/auth: Permission denied" },
    },
    { runAsUser: 0 },
  ],
  [
    "a program that wants a user with a name gets nobody",
    { accounts: { nobody: 65534 }, run: ({ uid }) => uid === 65532 && "who?" },
    { runAsUser: 65534 },
  ],
  [
    "an image that is open to group 0 gets that group",
    { run: ({ uid, runAsGroup }) => uid !== 0 && runAsGroup !== 0 && "no" },
    { runAsGroup: 0 },
  ],
  ["a denial that the control logs too is no failure", { run: () => ({ warns: "/etc/x: Permission denied" }) }, {}],
  [
    "nor is a refused system call",
    { run: ({ uid }) => uid !== 0 && { warns: "WARNING: setuid(0): Operation not permitted" } },
    {},
  ],
  [
    "a new denial of a file is a failure, even if the program goes on",
    { run: ({ canWrite }) => !canWrite("/var/log/app") && { warns: readOnly("/var/log/app/audit.log") } },
    { writable: ["/var/log/app"] },
  ],
  [
    "a failure with no word is answered by what the image suggests",
    {
      directories: { "/var/cache/a": [0, true], "/var/cache/b": [0, true], "/srv/c": [0, true] },
      run: (it) => !it.canWrite("/var/cache/b") && "502",
    },
    { writable: ["/var/cache/b"] },
  ],
  [
    "a stop hook says what it was denied",
    {
      run: (it) =>
        !it.canWrite("/var/log") && {
          failure: { type: "stop-hook", output: "touch: /var/log/draining: Read-only file system" },
        },
      directories: { "/var/log": [0, true] },
    },
    { writable: ["/var/log"] },
  ],
  [
    "a need that is missed only after a restart is kept",
    { run: ({ env, uid }) => uid !== 0 && !env.USER && { late: "stale lock" } },
    { env: { USER: "nonroot" } },
  ],
  [
    "a writable root comes before root",
    { run: ({ isRootWritable, uid }) => !isRootWritable && uid !== 0 && "no" },
    { profile: "restricted" },
  ],
  ["sudo gets escalation and the fewest capabilities", withSudo, SUDO_NEEDS],
  [
    "a daemon that has to stay root keeps a read-only root, and one rare capability",
    { run: ({ uid, can }) => (uid !== 0 || !can("SYS_CHROOT")) && "cannot chroot" },
    { runAsUser: 0, capabilities: ["SYS_CHROOT"] },
  ],
  [
    "root that follows another user's log keeps the right to read it",
    { reads: [{ path: "/var/log/a.log", file: { ...user(13), mode: 0o640 } }], run: ({ uid }) => uid !== 0 && "no" },
    { runAsUser: 0, capabilities: ["DAC_OVERRIDE"] },
  ],
  [
    "a private file of its own making does not keep it root",
    { reads: [{ path: "/tmp/key", file: { ...user(0), mode: 0o600 } }] },
    {},
  ],
  [
    "a job that is due later keeps root and a writable root",
    cron,
    { profile: "restricted", runAsUser: 0, capabilities: SWITCHING },
  ],
  [
    "a helper that is gone is a failure",
    { run: ({ uid }) => uid !== 0 && { shows: { processes: [] } } },
    { runAsUser: 0 },
  ],
  [
    "so is a UDP port",
    { ports: [{ port: 5353, protocol: "UDP" }], run: ({ uid }) => uid !== 0 && { shows: { ports: [] } } },
    { runAsUser: 0 },
  ],
  [
    "and a volume that it no longer fills",
    { filled: ["/data"], run: ({ uid }) => uid !== 0 && { shows: { filled: [] } } },
    { runAsUser: 0 },
  ],
  [
    "a program that bears no lockdown gets no profile",
    { run: ({ profile }) => profile !== "none" && "bad system call" },
    { profile: "none" },
  ],
  [
    "the author's own user is not tried against",
    { ...database, startsAs: user(5), runsAs: user(5), authored: { uid: 5 }, run: () => {} },
    { writable: ["/run/db", "/var/lib/db"] },
  ],
  ["the author's root is", { ...lateWriter, authored: { uid: 0, isLoose: true } }, { tighten: true, runAsUser: 998 }],
  [
    "the owner of the data in a claim is kept, though another user would start",
    { runsAs: user(998), data: claim(ownedBy(998)) },
    { runAsUser: 998 },
  ],
  [
    "data that is private to root keeps it root",
    { runsAs: user(998), data: claim(ownedBy(0)), fsGroup: "allowed" },
    { runAsUser: 0 },
  ],
  [
    "data that is open to the pod's group suits any user",
    { data: claim(ownedBy(0, 0o770)), groups: [0] },
    { runAsUser: 65532 },
  ],
  [
    "where the owners cannot be read, it keeps its user",
    { startsAs: user(42), data: claim("unknown") },
    { runAsUser: 42 },
  ],
  [
    "that goes for root too, with its right to other users' files",
    { runsAs: user(998), data: claim("unknown") },
    { runAsUser: 0, capabilities: ["CHOWN", "DAC_OVERRIDE", "FOWNER"] },
  ],
  [
    "a new claim under the author's fsGroup holds nobody back",
    { runsAs: user(998), data: claim("none"), fsGroup: "authored" },
    { runAsUser: 998 },
  ],
  [
    "a new claim gets an fsGroup",
    { runsAs: user(998), data: claim("none"), fsGroup: "allowed" },
    { runAsUser: 998, fsGroup: 998 },
  ],
  ["unless another workload mounts it", { runsAs: user(998), data: claim("none") }, { runAsUser: 0 }],
  [
    "root's files that anyone may read are opened by an fsGroup",
    { data: claim(ownedBy(0, 0o755)), fsGroup: "allowed" },
    { runAsUser: 65532, fsGroup: 65532 },
  ],
  [
    "a live pod's denial is evidence",
    { denials: [readOnly("/var/cache/pages/a.html")] },
    { writable: ["/var/cache/pages"] },
  ],
  [
    "a chart with no key for volumes gets a writable root",
    { startsAs: user(5), written: [wrote("/srv/a")], unavailable: ["writable"] },
    { profile: "restricted", runAsUser: 5 },
  ],
].map(([name, program, needs]) => [name, checked(program), needs, "check"]);

const stores = ["a", "b", "c", "d", "e", "f"].map((name) => `/var/lib/${name}`);
const empty = (paths) => Object.fromEntries(paths.map((path) => [path, [0, true]]));

const UNCHECKED = [
  [
    "a server that stays root keeps the directory of a user that it may switch to",
    { directories: { "/srv/ftp/in": [101, true] }, run: ({ uid }) => uid !== 0 && "must be started as root" },
    { ...AS_ROOT, writable: ["/srv/ftp/in"] },
    "none",
  ],
  [
    "a VOLUME keeps its own mount when its neighbours are merged",
    { volumes: ["/var/lib/v"], directories: { "/var/lib": [0, false], ...empty([...stores, "/var/lib/v"]) } },
    { writable: ["/var/lib/v"], writableCopy: ["/var/lib"] },
    "none",
  ],
  [
    "many VOLUMEs side by side are not merged",
    { volumes: stores, directories: empty(stores) },
    { writable: stores },
    "none",
  ],
  [
    "a VOLUME in root's home gets a mount, as the home does",
    { ...atHome, volumes: ["/root/data"], directories: { ...atHome.directories, ...empty(["/root/data"]) } },
    { writable: ["/root", "/root/data"], env: { HOME: "/root" } },
    "none",
  ],
  [
    "a VOLUME of root's inside one of the author's volumes keeps root, and gets no scratch",
    { mounts: ["/srv"], volumes: ["/srv/data"], directories: empty(["/srv/data"]) },
    AS_ROOT,
    "none",
  ],
  [
    "a server that runs as its own user keeps each place that it may write",
    lateWriter,
    { runAsUser: 998, writableCopy: ["/data"] },
    "permissions",
  ],
  [
    "a root master is only started",
    proxy,
    { runAsUser: 33, lowPorts: true, writable: ["/var/cache/proxy"], writableCopy: ["/run"] },
    "none",
  ],
  [
    "a user with a sudo rule keeps its privilege, though it starts without",
    { startsAs: user(1001), sudoers: [1001] },
    {
      profile: "restricted",
      runAsUser: 1001,
      escalation: true,
      capabilities: SWITCHING.filter((name) => name !== "KILL"),
    },
    "none",
  ],
  ["an image's VOLUME is kept", { volumes: ["/var/lib/store"] }, { writable: ["/var/lib/store"] }, "none"],
  [
    "a path that a variable names and the image lacks opens the directory above it",
    {
      directories: { "/var/lib": [0, false] },
      named: [{ path: "/var/lib/uploads", existing: "/var/lib", by: "a variable" }],
    },
    { writableCopy: ["/var/lib"] },
    "none",
  ],
  ["root keeps its capabilities", { run: ({ uid }) => uid !== 0 && "no" }, AS_ROOT, "none"],
  [
    "a refused system call is a failure",
    { run: (it) => it.uid !== 0 && { warns: "setuid: Operation not permitted" } },
    AS_ROOT,
    "none",
  ],
  [
    "a guess that no evidence asks for is still taken away",
    { run: ({ env, uid }) => uid !== 0 && !env.USER && "who?" },
    { env: { USER: "nonroot" } },
    "none",
  ],
  ["root's files are not handed to a group", { data: claim(ownedBy(0, 0o755)), fsGroup: "allowed" }, AS_ROOT, "none"],
  [
    "what could not be read whole takes a check's proof away",
    checked({ ...lateWriter, unread: [{ isPartial: true }] }),
    { runAsUser: 998, writableCopy: ["/data"] },
    "none",
  ],
  [
    "a live pod with no shell leaves the check its proof, and the hints",
    checked({ ...lateWriter, unread: [{ isPartial: false }] }),
    { runAsUser: 998, writableCopy: ["/data"] },
    "check",
  ],
];

describe.each([
  ["with a check", CHECKED],
  ["with nothing to go by but its start", UNCHECKED],
])("the search, %s", (_, programs) => {
  test.each(programs)("%s", (_, app, needs, by) => {
    const found = simulate({ app });
    expect([found.needs, found.app.by]).toEqual([{ app: needs }, by]);
    expect(found.trials.size).toBeLessThanOrEqual(25);
  });

  test.each(programs)("one trial at a time, or on an uneven node, %s", (_, app, needs) => {
    expect(simulate({ app }, { atOnce: 1 }).needs).toEqual({ app: needs });
    const sameNeeds = fc.property(
      fc.integer({ min: 2, max: 8 }),
      fc.array(fc.boolean(), { maxLength: 40 }),
      (atOnce, pattern) => {
        let turn = 0;
        const moves = () => pattern[turn++ % (pattern.length + 1)] ?? true;
        expect(simulate({ app }, { atOnce, moves }).needs).toEqual({ app: needs });
      },
    );
    fc.assert(sameNeeds, { seed: 11, numRuns: 3 });
  });
});

describe("the search", () => {
  test.each([
    ["a program whose first guess is right", proxy, 4],
    ["a database", database, 5],
    ["sudo", withSudo, 6],
  ])("%s takes few rounds", (_, app, rounds) => {
    expect(simulate({ app: checked(app) }).rounds).toBeLessThanOrEqual(rounds);
  });

  test("each container of a pod gets its own needs, and the low port goes to the one that declares it", () => {
    const pod = { setup: checked(withSudo), proxy: checked({ ...proxy, declaredPorts: [80] }), db: checked(database) };
    expect(simulate(pod).needs).toEqual({ setup: SUDO_NEEDS, proxy: PROXY_NEEDS, db: DATABASE_NEEDS });
  });

  test("a container is not left loose for a check that failed because of its neighbour", () => {
    const needsRoot = { run: ({ uid }) => uid !== 0 && { failure: { type: "check", container: "front" } } };
    expect(simulate({ back: checked(needsRoot), front: checked({}) }).needs).toEqual({
      back: { runAsUser: 0 },
      front: {},
    });
  });

  test("a control that fails ends it, with no other trial of the program", () => {
    const { answer, trials } = simulate({ app: { run: () => "no config" } });
    expect(answer).toMatchObject({ type: "control-failed", failure: { output: "no config" } });
    expect([...trials.values()].map(({ candidate }) => candidate.type)).toEqual(["control", "survey"]);
  });

  test("under restricted, a path is kept only where the user could not write in place", () => {
    const directories = { "/srv/own": [33, true], "/srv/roots": [0, true] };
    const app = checked({
      hasMaster: true,
      runsAs: user(33),
      directories,
      written: [wrote("/srv/own"), wrote("/srv/roots")],
    });
    expect(simulate({ app }, { profile: "restricted" }).needs).toEqual({
      app: { runAsUser: 33, writable: ["/srv/roots"] },
    });
  });

  test("under baseline, only escalation and capabilities come into it", () => {
    const app = checked({ ...proxy, run: ({ escalation, profile }) => !escalation && profile !== "none" && "no" });
    expect(simulate({ app }, { profile: "baseline" }).needs).toEqual({ app: { escalation: true } });
  });

  test("a program that misses its token gets it, and the failure is its reason", () => {
    const missing = "cat: /var/run/secrets/kubernetes.io/serviceaccount/token: No such file";
    const { app } = simulate({ app: { losesToken: true, run: ({ hasToken }) => !hasToken && missing } });
    expect(app.needs).toMatchObject([{ field: "token", evidence: { failure: { output: missing } } }]);
  });

  test("a denial is not given as the reason for a need that cannot answer it", () => {
    const output = "no name\nWARNING: setuid(0): Operation not permitted";
    const { app } = simulate({ app: checked({ run: ({ env, uid }) => uid !== 0 && !env.USER && output }) });
    expect(app.needs).toMatchObject([{ field: "env", evidence: { failure: { type: "exited", output: "no name" } } }]);
  });

  test("a copy that is killed is named as what keeps the root writable", () => {
    const run = ({ writableCopy }) => writableCopy && { failure: { type: "copy-killed" } };
    const { needs, app } = simulate({ app: checked({ startsAs: user(5), written: [wrote("/app", true)], run }) });
    expect(needs.app).toEqual({ profile: "restricted", runAsUser: 5 });
    expect(app.hindrances).toMatchObject([{ goal: "read-only root", cause: { failure: { type: "copy-killed" } } }]);
  });

  test.each([
    ["gets the fsGroup that a new volume takes", () => {}, { runAsUser: 998, fsGroup: 998 }, "works"],
    [
      "does without one that its data would not bear",
      ({ fsGroup }) => fsGroup && { late: "invalid permissions" },
      { runAsUser: 998 },
      "fails",
    ],
  ])("a store on its own data %s", (_, run, needs, state) => {
    const found = simulate({ app: checked({ runsAs: user(998), data: claim(ownedBy(998)), fsGroup: "allowed", run }) });
    expect([found.needs.app, found.answer.newVolume.state]).toEqual([needs, state]);
  });
});

describe("from the needs in force", () => {
  const inForce = {
    profile: "hardened",
    ...PROXY_NEEDS,
    writable: [...PROXY_NEEDS.writable, "/spare"],
    proof: { by: "check" },
  };
  const { profile: _profile, proof: _proof, ...held } = inForce;
  const needsMore = ({ canWrite }) => !canWrite("/var/cache/pages") && readOnly("/var/cache/pages/a.html");

  test.each([false, true])("needs that still hold take one trial, and none is dropped (enforced: %s)", (enforces) => {
    const found = simulate({ app: checked({ ...proxy, inForce }) }, { enforces });
    expect([found.needs.app, triesOf(found).length]).toEqual([{ ...held, writable: held.writable.toSorted() }, 1]);
  });

  test("one more directory is found where root is refused, and root is not tried", () => {
    const found = simulate({ app: checked({ ...proxy, inForce, run: needsMore }) }, { enforces: true });
    expect(found.needs.app.writable).toEqual([...held.writable, "/var/cache/pages"].sort());
    expect(triesOf(found).map(({ failure }) => failure?.type)).not.toContain("refused");
  });

  test("a first check takes away what an unproved result kept", () => {
    const app = checked({ ...proxy, inForce: { ...inForce, proof: { by: "none" } } });
    expect(simulate({ app }).needs.app).toEqual(PROXY_NEEDS);
  });
});

describe("with no control, in a namespace that enforces restricted", () => {
  const { runAsUser: _, ...anyUser } = PROXY_NEEDS;
  test.each([
    ["paths and the port come from the denials, one after another", checked(proxy), anyUser],
    ["the user comes from the image's name", checked(database), DATABASE_NEEDS],
    [
      "an empty working directory with an owner is still taken for data",
      lateWriter,
      { runAsUser: 998, writableCopy: ["/data"] },
    ],
    [
      "a denial that nothing answers is put up with",
      { run: () => ({ warns: "setrlimit: Operation not permitted" }) },
      {},
    ],
  ])("%s", (_, app, needs) => {
    expect(simulate({ app }, { enforces: true }).needs).toEqual({ app: needs });
  });

  test("a program that needs more than the namespace allows ends at once, with its cause", () => {
    const found = simulate({ app: checked(withSudo) }, { enforces: true });
    const failure = { output: expect.stringContaining("no new privileges") };
    expect([found.answer, triesOf(found).length]).toMatchObject([{ type: "none-works", failure, isEnforced: true }, 1]);
  });
});
