import { symlinkSync, truncateSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { filesMatching } from "../../plugin/input/files.ts";
import { listen, offline, ok, type Result, repoPath, run, tempDir, tempFile } from "../harness/index.ts";

const config = (name: string, value = "é") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  a: ${value}\n`;
const render = (args: string, options = {}) => offline.app(`render -ojson ${args}`, options);
const items = async (result: Promise<Result>) => JSON.parse(await ok(result)).items;
const names = async (result: Promise<Result>) => (await items(result)).map(({ metadata }) => metadata.name);
const refused = (message: string) => ({ code: 2, stdout: "", stderr: expect.stringContaining(message) });

describe.concurrent("files and directories", () => {
  const cwd = tempDir({
    "app/b.yml": config("b"),
    "app/a.yaml": config("a"),
    "app/a/inner.yaml": config("inner"),
    "app/c.json": '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"c"}}',
    "app/README.md": "# Not a manifest",
    "app/.argocd-source.yaml": "kustomize: {images: [web:2]}\n",
    "app/.argocd-source-shop.yaml": "plugin: {env: []}\n",
    "other.txt": config("other"),
    "empty/nothing.yaml": "# later\n",
    "overlay/kustomization.yaml": "resources: [a.yaml]\n",
    "broken/one.yaml": "kind: Pod\n",
    "broken/two.yaml": "a:\n\tb: c\n",
  });
  symlinkSync(join(cwd, "app"), join(cwd, "app/a/loop"));

  test.each([
    ["-f app", ["a", "b", "c"]],
    ["-Rf app", ["inner", "a", "b", "c"]],
    ["-f other.txt -f app/b.yml,app/a.yaml", ["other", "b", "a"]],
    ["-f a*/[ab].y*ml", ["a", "b"]],
    ["-f app/*.yaml", ["a"]],
    ["-f - -f empty -f other.txt", ["piped", "other"]],
  ])("%s reads %j", async (args, expected) => {
    expect(await names(render(args, { cwd, stdin: config("piped") }))).toEqual(expected);
  });

  test.each([
    ["", "name the input with -f or -k"],
    ["-f app/a.yml", 'app/a.yml: no such file or directory; did you mean "a.yaml"?'],
    ["-f empty", "there are no objects in empty/nothing.yaml"],
    ["-f overlay", "overlay is a kustomization; read it with -k"],
    ["-f - -f -", "standard input can be read only once"],
    [
      "-f broken",
      "broken/one.yaml:1:1: apiVersion is missing; each document needs apiVersion, kind and metadata\nbroken/two.yaml:2:1: a tab",
    ],
  ])("%j is refused", async (args, message) => {
    expect(await render(args, { cwd, stdin: config("piped") })).toEqual(refused(message));
  });

  test("a backslash in a pattern separates directories on Windows, and is an escape elsewhere", async () => {
    const pattern = `${cwd}\\app\\*.yml`;
    expect(await filesMatching(pattern, "\\")).toEqual([join(cwd, "app/b.yml")]);
    expect(await filesMatching(pattern, "/")).toEqual([]);
  });

  test("what Helm prints on pulling a chart is skipped, and lines keep their numbers", async () => {
    const pulled = `Pulled: example.com/charts/shop:1.0.0_1\nDigest: sha256:${"0".repeat(64)}\n`;
    const note = "example.com/charts/shop:1.0.0_1 contains an underscore.\n\nA note: on tags (and more).\n\n";
    const stdin = `${pulled}---\n${config("a")}${pulled}${note}---\n${config("b")}${pulled}\n`;
    for (const text of [stdin, stdin.replaceAll("\n", "\r\n")])
      expect(await items(render("-f -", { stdin: text }))).toEqual(
        await items(render("-f -", { stdin: `${config("a")}---\n${config("b")}` })),
      );
    expect(await render("-f -", { stdin: `${pulled}---\nkind: Pod\n` })).toEqual(refused("stdin:4:1: apiVersion"));
  });

  test("two objects with no --- between them are refused, and a key that is only repeated is not", async () => {
    expect(await render("-f -", { stdin: config("a") + config("b") })).toEqual(
      refused("stdin:9:1: this object would replace"),
    );
    expect(await names(render("-f -", { stdin: `kind: ConfigMap\n${config("a")}` }))).toEqual(["a"]);
  });

  test("a pipe from process substitution is read", async () => {
    const script = `"${process.execPath}" "${repoPath("dist/kubectl-app.js")}" render -ojson -f <(cat other.txt)`;
    expect(await names(run("bash", ["-c", script], { cwd, env: offline.env }))).toEqual(["other"]);
  });

  test("input past the size limit is refused, from a file and from a pipe", async () => {
    const file = tempFile("");
    truncateSync(file, 2 ** 32);
    expect(await render(`-f ${file}`)).toEqual(refused("limit of 32 MiB"));
    expect(await render("-f -", { stdin: Buffer.alloc(2 ** 25 + 1, "#") })).toEqual(refused("limit of 32 MiB"));
  });
});

describe.concurrent("encodings", () => {
  const text = config("a").replaceAll("\n", "\r\n");
  const utf16 = (content: string) => Buffer.from(content, "utf16le");

  test("a BOM, CRLF and UTF-16 in either order make no difference", async () => {
    const forms = [`\ufeff${text}`, utf16(`\ufeff${text}`), utf16(`\ufeff${text}`).swap16()];
    const files = forms.map((form) => `-f ${tempFile(form)}`);
    for (const file of files) expect((await items(render(file)))[0].data).toEqual({ a: "é" });
  });

  test("UTF-16 without a byte order mark is named as the likely cause", async () => {
    for (const stdin of [utf16(text), utf16(text).swap16()])
      expect(await render("-f -", { stdin })).toEqual(refused("UTF-16 without a byte order mark"));
  });

  test("Latin-1 is harmless in a comment, and refused in a value", async () => {
    const latin = (value: string) => Buffer.from(`# café\n${config("a", value)}`, "latin1");
    expect(await names(render("-f -", { stdin: latin("plain") }))).toEqual(["a"]);
    expect(await render("-f -", { stdin: latin("café") })).toEqual(refused("stdin:7:9: this is not UTF-8"));
  });

  test("a compressed file is named as one", async () => {
    expect(await render("-f -", { stdin: gzipSync(text) })).toEqual(refused("stdin is compressed"));
  });
});

describe.concurrent("URLs", async () => {
  let failures = 1;
  const server = createServer(({ url, headers }, response) => {
    if (url === "/moved") response.writeHead(302, { location: "/app.yaml" }).end();
    else if (url === "/flaky" && failures-- > 0) response.writeHead(503).end();
    else if (url === "/private") response.end(config(atob(headers.authorization.slice(6)).replace(":", "-")));
    else if (url.startsWith("/missing")) response.writeHead(404).end();
    else response.end(config(url.slice(1)));
  });
  const host = `127.0.0.1:${await listen(server)}`;

  test("redirects are followed, a failing server is asked again, and a user in the URL logs in", async () => {
    const result = render(`-f http://${host}/moved -f http://${host}/flaky -f http://me:pass@${host}/private`);
    expect(await names(result)).toEqual(["app.yaml", "flaky", "me-pass"]);
  });

  test("an error shows the status, and no credentials", async () => {
    expect(await render(`-f http://me:pass@${host}/missing?token=secret`)).toEqual({
      code: 2,
      stdout: "",
      stderr: `error: http://${host}/missing cannot be read: the server answered 404\n`,
    });
  });
});

test("null stands for any list or map in a workload, and is printed as it came", async () => {
  const nulls = (fields: string) => Object.fromEntries(fields.split(" ").map((field) => [field, null]));
  const container = { name: "a", image: "a", ...nulls("env ports volumeMounts resources securityContext") };
  const spec = {
    containers: [container],
    ...nulls("initContainers volumes securityContext nodeSelector imagePullSecrets"),
  };
  const metadata = { name: "a", ...nulls("labels annotations") };
  const template = { metadata: nulls("labels annotations"), spec };
  const stdin = JSON.stringify({
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata,
    spec: { template, volumeClaimTemplates: null },
  });
  const [rendered] = await items(render("--profile hardened -f -", { stdin }));
  expect(rendered.spec.template.spec).toMatchObject({
    initContainers: null,
    containers: [{ env: null, volumeMounts: [{ mountPath: "/tmp" }], securityContext: { runAsNonRoot: true } }],
  });
});
