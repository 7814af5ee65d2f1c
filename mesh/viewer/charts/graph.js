// The part of the graph that a decision touches, in two columns, with what goes and what comes.

import { h, svg } from "../core/dom.js";
import { clip } from "../core/words.js";

const [NODE, GAP] = [52, 38];

export function graph({ nodes, edges }) {
  const places = layOut(nodes, edges);
  const height = Math.max(...[...places.values()].map(({ top }) => top + NODE));
  const name = (id) => clip(nodes.find((node) => node.id === id).label, 80);
  const fated = (text, fate) => (fate === "kept" ? text : `${text} (${fate})`);
  const spoken = edges.length
    ? edges.map(({ source, label, target, fate }) =>
        fated(`${name(source)} ${label} ${name(target)}`, fate),
      )
    : nodes.map(({ id, fate }) => fated(name(id), fate));
  const labelled = new Set(
    [...Map.groupBy(edges, (each) => `${each.label} ${each.fate}`).values()].map(
      ([first]) => first,
    ),
  );
  const fates = new Set([...nodes, ...edges].map(({ fate }) => fate));
  return h(
    "figure.chart.graph",
    svg(
      "svg",
      { role: "img", "aria-label": spoken.join("; "), height },
      svg("defs", arrowhead()),
      edges.map((each) => edge(each, places, labelled.has(each))),
      nodes.map((each) => node(each, places.get(each.id))),
    ),
    fates.size > 1 &&
      h(
        "ul.legend.fine",
        [...fates].map((fate) => h("li", { class: fate }, fate)),
      ),
  );
}

/** Statements stand to the right of what holds them. With none, arrows run left to right. */
function layOut(nodes, edges) {
  const hasStatements = nodes.some((node) => node.kind === "statement");
  const onRight = ({ id, kind }) =>
    hasStatements ? kind === "statement" : edges.some(({ target }) => target === id);
  const [left, right] = [nodes.filter((node) => !onRight(node)), nodes.filter(onRight)];
  const rows = Math.max(left.length, right.length);
  const spans = hasStatements
    ? [
        [0, 27],
        [48, 52],
      ]
    : [
        [0, 36],
        [64, 36],
      ];
  const placed = [left, right].flatMap((column, side) => {
    const [x, width] = left.length && right.length ? spans[side] : [10, 80];
    const top = (index) => (index + (rows - column.length) / 2) * (NODE + GAP);
    return column.map(({ id }, index) => [id, { x, width, top: top(index) }]);
  });
  return new Map(placed);
}

function node({ kind, label, fate }, { x, width, top }) {
  return svg(
    "foreignObject",
    { x: `${x}%`, y: top, width: `${width}%`, height: NODE },
    h(`div.node.${kind}.${fate}`, { title: clip(label, 400) }, h("span", clip(label, 120))),
  );
}

function edge({ source, target, label, fate }, places, labelled) {
  const [from, to] = [places.get(source), places.get(target)];
  const upright = from.x === to.x;
  // Where a line leaves one node for the other.
  const port = (own, other) =>
    upright
      ? [own.x + own.width / 4, own.top + (other.top > own.top ? NODE : 0)]
      : [own.x + (other.x > own.x ? own.width : 0), own.top + NODE / 2];
  const [[x1, y1], [x2, y2]] = [port(from, to), port(to, from)];
  const caption = upright
    ? { x: `${x1}%`, dx: 8, y: y1 + Math.sign(y2 - y1) * (GAP / 2) + 4 }
    : { x: `${(x1 + x2) / 2}%`, y: (y1 + y2) / 2 + (y1 === y2 ? -6 : 4), "text-anchor": "middle" };
  return svg(
    `g.edge.${fate}`,
    svg("line", { x1: `${x1}%`, y1, x2: `${x2}%`, y2, "marker-end": "url(#arrowhead)" }),
    labelled && svg("text.faint.tick", caption, clip(label, 18)),
  );
}

function arrowhead() {
  return svg(
    "marker",
    { id: "arrowhead", markerWidth: 7, markerHeight: 6, refX: 6, refY: 3, orient: "auto" },
    svg("path", { d: "M0 0 6 3 0 6z" }),
  );
}
