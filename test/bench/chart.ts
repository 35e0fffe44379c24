import { amount, targetOf } from "./report.ts";
import { type Figure, isMet, median, ratiosOf } from "./rounds.ts";

const [WIDTH, ROW, TOP, LEFT, BAR] = [860, 44, 16, 330, 300];

function drawRow(figure: Figure, index: number): string {
  const { what, unit, ours, peer = { name: "", values: [] } } = figure;
  const top = TOP + index * ROW;
  const longest = Math.max(median(ours), median(peer.values));
  const bar = (values: number[], name: string, y: number, fill: string): string => {
    const width = Math.max(1, Math.round((BAR * median(values)) / longest));
    const label = `<text x="${LEFT + width + 6}" y="${y + 11}">${amount(values, unit)}, ${name}</text>`;
    return `<rect x="${LEFT}" y="${y}" width="${width}" height="13" rx="2" fill="${fill}"/>${label}`;
  };
  const verdict = `${median(ratiosOf(figure)).toFixed(2)}×, target ${targetOf(figure)}${isMet(figure) ? "" : ": missed"}`;
  return [
    `<text x="16" y="${top + 11}" font-weight="600">${what}</text>`,
    `<text x="16" y="${top + 27}" fill="${isMet(figure) ? "#1a7f37" : "#cf222e"}">${verdict}</text>`,
    bar(ours, "kubectl-app", top, "#326ce5"),
    bar(peer.values, peer.name, top + 16, "#afb8c1"),
  ].join("\n");
}

/** A pair of bars for each figure that has a peer and a target. Each pair has its own scale, from zero. */
export function chart(figures: Figure[]): string {
  const rows = figures.filter(({ peer, target }) => peer && target).map(drawRow);
  const size = `viewBox="0 0 ${WIDTH} ${TOP + rows.length * ROW}" width="${WIDTH}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" fill="#1f2328">
<title>kubectl-app beside its peers</title>
<rect width="100%" height="100%" rx="6" fill="#fff"/>
${rows.join("\n")}
</svg>
`;
}
