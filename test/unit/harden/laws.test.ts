import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { covers, given, observationOf, ROOT, simulate, user, wrote } from "./simulation.ts";

// The five laws of harden. Most of these programs never complain, so only the search's own caution can serve them.

const PATHS = ["/data", "/srv/a", "/srv/a/logs", "/var/lib/b", "/var/log/c/logs", "/opt/d/logs", "/run", "/etc/e"];
const UNCOVERABLE = ["/", "/usr/bin"];
const paths = (from = PATHS) => fc.uniqueArray(fc.constantFrom(...from), { maxLength: 3 });
const rarely = (value) => fc.oneof({ arbitrary: fc.constant(undefined), weight: 4 }, { arbitrary: value, weight: 1 });
const owner = fc
  .record({ uid: fc.constantFrom(0, 33, 70), mode: fc.constantFrom(0o600, 0o644, 0o666) })
  .map((it) => ({ ...user(it.uid), mode: it.mode }));

const traits = fc.record({
  who: fc.constantFrom({}, { hasMaster: true, runsAs: user(33) }, { runsAs: user(33) }, { startsAs: user(33) }),
  test: fc.constantFrom(undefined, undefined, "check", "completion"),
  tree: fc.dictionary(fc.constantFrom(...PATHS), fc.tuple(fc.constantFrom(0, 33), fc.boolean()), { maxKeys: 5 }),
  written: paths(),
  writtenLive: paths([...PATHS, ...UNCOVERABLE]),
  deniedLive: rarely(fc.constant("/var/cache/f")),
  loud: paths(),
  volumes: paths(),
  workingDirectory: fc.constantFrom("/", ...PATHS),
  port: fc.constantFrom(80, 8080),
  hasHome: fc.boolean(),
  inHome: rarely(fc.constantFrom("mount", "image")),
  secret: rarely(owner),
  owners: rarely(
    fc.oneof(fc.constantFrom("unknown", "none"), fc.record({ top: owner, files: fc.array(owner, { maxLength: 2 }) })),
  ),
  fsGroup: fc.constantFrom("allowed", "forbidden"),
  hasCron: rarely(fc.constant(true)),
  hasSudo: rarely(fc.constant(true)),
  needsRoot: rarely(fc.constant(true)),
  unread: rarely(fc.record({ isPartial: fc.boolean() })),
  withheld: rarely(fc.constantFrom("writableCopy", "env")),
});

function programOf(it) {
  const startsAs = it.who.startsAs ?? ROOT;
  const home = it.hasHome && startsAs.uid === 0 ? "/root" : "/";
  const directories = { ...it.tree, "/root": [0, false, 0o700] };
  const seenWriting = (path) => wrote(path, UNCOVERABLE.includes(path) || directories[path]?.[1] === false);
  const base = {
    ...it.who,
    ...{ startsAs, home, directories, test: it.test, volumes: it.volumes, fsGroup: it.fsGroup, ports: [it.port] },
    workingDirectory: it.workingDirectory,
    programs: ["store"],
    accounts: { web: 33, feeds: 70 },
    mounts: it.inHome === "mount" && home !== "/" ? ["/root/.store"] : [],
    homeEntries: it.inHome === "image" && home !== "/" ? ["/root/.store"] : [],
    reads: it.secret ? [{ path: "/keys/key", file: it.secret, isMounted: true }] : [],
    data: it.owners ? [{ volume: "data", owners: it.owners, isClaim: true }] : [],
    switches:
      it.hasCron && !it.who.runsAs && !it.who.startsAs
        ? [{ pid: 1, file: "/etc/crontab", kind: "timetable", words: ["feeds"] }]
        : [],
    sudoers: it.hasSudo ? [33] : [],
    unread: it.unread ? [it.unread] : [],
    denials: it.deniedLive ? [`cannot create ${it.deniedLive}/x.log: Read-only file system`] : [],
  };
  return {
    ...base,
    written: it.written.map(seenWriting),
    live: [observationOf({ ...base, written: it.writtenLive.map(seenWriting) })],
    run(has) {
      if (it.withheld && has[it.withheld] && Object.keys(has[it.withheld]).length > 0)
        return { failure: { type: "skipped" } };
      if (it.needsRoot && startsAs.uid === 0 && has.uid !== 0) return "must be root";
      const denied = it.loud.find((path) => !has.canWrite(path));
      return denied && `cannot create ${denied}/x.log: Read-only file system`;
    },
  };
}

function law(name, holds) {
  test(name, () => {
    const property = fc.property(traits, (it) => {
      const program = programOf(it);
      const found = simulate({ app: program });
      expect(found.answer.type).toBe("found");
      const has = given(found.needs.app, program);
      // On a writable root, a directory of the user's own needs no scratch.
      const ownerOf = (path) =>
        Object.entries(program.directories)
          .filter(([each]) => covers([each], path))
          .sort()
          .at(-1)?.[1][0];
      const canWrite = (path) => has.canWrite(path) || (has.isRootWritable && ownerOf(path) === has.uid);
      holds({ ...found, it, program, has, canWrite, lasting: program.runsAs ?? program.startsAs });
    });
    fc.assert(property, { seed: 20, numRuns: 200 });
  });
}

describe("harden", () => {
  law(
    "same pod: there was a control, and the result is that of a whole trial in which nothing was skipped",
    ({ answer, trials, app, it, has }) => {
      const keys = (needs) => needs.map(({ field, value }) => `${field} ${value}`).sort();
      const passed = [...trials.values()].filter(({ state }) => state === "passed").map(({ candidate }) => candidate);
      expect(passed).toContainEqual({ type: "control" });
      expect(passed.filter(({ needs }) => needs).map(({ needs }) => keys(needs))).toContainEqual(keys(app.needs));
      expect(answer.trial.state).toBe("passed");
      if (it.withheld) expect(Object.keys(has[it.withheld] ?? {})).toEqual([]);
    },
  );

  law("nothing seen is dropped, and a looser result says why", ({ it, has, canWrite, app }) => {
    for (const path of [...it.written, ...it.writtenLive, ...it.loud, ...(it.deniedLive ? [it.deniedLive] : [])])
      expect(canWrite(path), path).toBe(true);
    if (it.port === 80) expect(has.lowPorts || has.profile === "none").toBe(true);
    for (const { evidence, outcome } of app.evidence) {
      expect(outcome === "unknown").toBe(evidence.type === "unread" || evidence.owners === "unknown");
      if (!evidence.isHint) expect(outcome).not.toBe("disproved");
    }
    const goals = app.hindrances.map(({ goal }) => goal);
    if (has.uid === 0 || has.escalation) expect(goals).toContain("restricted");
    if (has.isRootWritable) expect(goals).toContain("read-only root");
  });

  law("the program finds its things", ({ it, program, has }) => {
    for (const path of has.writable ?? [])
      if (path !== "/run" && path !== "/root")
        expect(program.directories[path]?.[1], `${path} is hidden`).not.toBe(false);
    if (has.uid === program.startsAs.uid) return;
    if (program.home !== "/") expect(has.env.HOME).toBe(program.home);
    if (program.mounts.length > 0) expect(has.writable).toContain("/root");
    expect(program.homeEntries).toEqual([]);
    const may = (bits) => (file) => file.uid === has.uid || (file.mode & bits) === bits;
    if (it.secret) expect(may(4)(it.secret)).toBe(true);
    expect(it.owners).not.toBe("unknown");
    if (it.owners === "none") expect(has.fsGroup).toBeDefined();
    else if (it.owners) expect(it.owners.files.every(may(has.fsGroup ? 4 : 6))).toBe(true);
  });

  law("only proof takes a need away", ({ it, program, has, canWrite, lasting, app }) => {
    if (program.switches.length > 0)
      expect([has.uid, has.can("SETUID", "SETGID"), has.isRootWritable]).toEqual([0, true, true]);
    if (it.test && !it.unread) return;
    expect(app.evidence.filter(({ outcome }) => outcome === "disproved")).toEqual([]);
    const isRootToday = lasting.uid === 0 || program.hasMaster;
    const own = Object.entries(it.tree).filter(([, [uid]]) => uid === lasting.uid && uid !== 0);
    const empty = Object.entries(it.tree).filter(
      ([path, [uid, isEmpty]]) => isEmpty && uid === 0 && !/^\/(etc|run|var\/log\/c)/.test(path),
    );
    const suggested = [...it.volumes, it.workingDirectory, program.home, ...empty.map(([path]) => path)].filter(
      (path) => path !== "/",
    );
    for (const path of [...own.map(([path]) => path), ...(isRootToday ? suggested : [])])
      expect(canWrite(path), path).toBe(true);
    const madeFor = Object.entries(it.tree).filter(([, [uid]]) => uid !== 0 && [0, uid].includes(has.uid));
    if (isRootToday) for (const [path] of madeFor) expect(canWrite(path), path).toBe(true);
    if (has.uid === 0) expect(has.can("SETUID", "SETGID", "DAC_OVERRIDE")).toBe(true);
    if (it.hasSudo && !isRootToday) expect(has.escalation || has.profile === "none").toBe(true);
  });

  law("each proof is one that holds", ({ it, program, has, lasting, app }) => {
    if (it.unread?.isPartial) return expect(app.by).toBe("none");
    if (it.test) return expect(app.by).toBe(it.test);
    const isPlain = lasting.uid !== 0 && !program.hasMaster && !it.hasSudo && has.uid === lasting.uid;
    expect(app.by).toBe(isPlain ? "permissions" : "none");
  });
});
