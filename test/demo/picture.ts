// Records the picture in the guide to deploying: real commands on the node tier, in a terminal.
import { writeFileSync } from "node:fs";
import xterm from "@xterm/headless";
import { cleanUp, enforcing, ok, repoPath, run, sharedCluster, tempDir } from "../harness/index.ts";

const COLUMNS = 112;
const PALETTE = ["#484f58", "#ff7b72", "#7ee787", "#e3b341", "#79c0ff", "#d2a8ff", "#56d4dd", "#e6edf3"];

const APP = `apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: hello
spec:
  image: test.local/busybox:1
  command: [httpd, -f, -p, "8080", -h, /www]
  ports: {http: 8080}
  files:
    /www/index.html: Hello
`;
const COMMANDS = [
  "cat app.yaml",
  "kubectl app apply -f app.yaml",
  "sed -i 's|-h, /www|-h, /ww|' app.yaml",
  "kubectl app apply -f app.yaml",
];

const ns = await (await sharedCluster()).namespace({
  name: "demo",
  labels: enforcing("restricted"),
});
const cwd = tempDir({ "app.yaml": APP });
const terminal = new xterm.Terminal({ cols: COLUMNS, rows: 100, allowProposedApi: true });
for (const command of COMMANDS) {
  const script = ["-qc", `stty cols ${COLUMNS} rows 40; ${command}`, "/dev/null"];
  const output = await ok(run("script", script, { cwd, env: { ...ns.env, TERM: "xterm" } }));
  await new Promise<void>((done) => terminal.write(`\x1b[34m$ ${command}\x1b[0m\r\n${output}`, done));
}
await cleanUp();

const screen = terminal.buffer.active;
const rows = Array.from({ length: screen.cursorY }, (_, row) => {
  const line = screen.getLine(row);
  const first = line?.getCell(0);
  const text = line?.translateToString(true).replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<text x="16" y="${28 + row * 18}" fill="${PALETTE[first?.isFgPalette() ? first.getFgColor() : 7]}" xml:space="preserve">${text}</text>`;
});
const [width, height] = [COLUMNS * 8 + 32, rows.length * 18 + 28];
const head = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" font-family="Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="13">`;
writeFileSync(
  repoPath("docs/apply.svg"),
  [head, `<rect width="${width}" height="${height}" rx="8" fill="#0d1117"/>`, ...rows, "</svg>\n"].join("\n"),
);
