// A small graph, drawn in columns by distance from its first node.
import { html } from "./vendor/preact.js";
import { harmless } from "./terms.js";

const WIDTH = 150, HEIGHT = 30, COLUMN = 270, ROW = 84, MARGIN = 12;

function arrange(edges) {
  const places = new Map(), rows = [];
  const put = (node, column) => {
    rows[column] = (rows[column] ?? 0) + 1;
    places.set(node.id, { node, column, row: rows[column] - 1 });
  };
  for (const { from } of edges) {
    if (!places.has(from.id)) put(from, 0);
    for (const { node, column } of places.values()) {  // the map grows as it is read
      for (const edge of edges) {
        const other = edge.from.id === node.id ? edge.to : edge.to.id === node.id ? edge.from : null;
        if (other && !places.has(other.id)) put(other, column + 1);
      }
    }
  }
  const tallest = Math.max(...rows);
  for (const place of places.values()) {
    place.x = MARGIN + WIDTH / 2 + place.column * COLUMN;
    place.y = ROW / 2 + (place.row + (tallest - rows[place.column]) / 2) * ROW;
  }
  return { places, width: 2 * MARGIN + WIDTH + (rows.length - 1) * COLUMN, height: tallest * ROW };
}

function arrow(edge, from, to, bend) {
  const across = Math.sign(to.x - from.x), down = across ? 0 : Math.sign(to.y - from.y) || 1;
  const [x1, y1] = [from.x + across * WIDTH / 2, from.y + down * HEIGHT / 2];
  const [x2, y2] = [to.x - across * WIDTH / 2, to.y - down * HEIGHT / 2];
  const [x, y] = [(x1 + x2) / 2 + (across ? 0 : 2 * bend), (y1 + y2) / 2 + (across ? bend : 0)];
  const curve = `M${x1} ${y1} Q${2 * x - (x1 + x2) / 2} ${2 * y - (y1 + y2) / 2} ${x2} ${y2}`;
  return html`<g class=${edge.kind}><path d=${curve} marker-end="url(#head)" /><text x=${x} y=${y - 5}>${harmless(edge.label)}</text></g>`;
}

// Letters differ too much in width to be counted.
function fitted(label) {
  const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: "12px system-ui, sans-serif" });
  const letters = [...harmless(label)].slice(0, WIDTH);
  while (pen.measureText(letters.join("")).width > WIDTH - MARGIN) letters.splice(-2, 2, "…");
  return letters.join("");
}

const box = ({ node, x, y }) => html`
  <g class="node ${node.kind ?? ""}">
    <title>${harmless(node.label)}</title>
    <rect x=${x - WIDTH / 2} y=${y - HEIGHT / 2} width=${WIDTH} height=${HEIGHT} rx=${node.kind ? 15 : 5} />
    <text x=${x} y=${y + 4}>${fitted(node.label)}</text>
  </g>`;

// Each edge is { from, to, label, kind }, and each end { id, label, kind }.
export function Picture({ edges }) {
  if (!edges.length) return null;
  const { places, width, height } = arrange(edges), seen = new Map();
  const arrows = edges.map(edge => {
    const pair = [edge.from.id, edge.to.id].sort().join(" "), count = seen.get(pair) ?? 0;
    seen.set(pair, count + 1);
    return arrow(edge, places.get(edge.from.id), places.get(edge.to.id), Math.ceil(count / 2) * (count % 2 ? 26 : -22));
  });
  return html`
    <div class="scroll">
      <svg class="picture" role="img" viewBox="0 0 ${width} ${height}" width=${width} style="min-width: ${0.7 * width}px">
        <marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0 8 4 0 8z" /></marker>
        ${arrows}${[...places.values()].map(box)}
      </svg>
    </div>`;
}
