// A bar for each juror. Widths are percentages, so the text keeps its size at any width.

import { svg } from "../core/dom.js";
import { clip } from "../core/words.js";

const ROW = 40;

/** `rows` are { name, hue, value, text, detail }. A full bar is `most`, or else the largest. */
export function bars(title, rows, most = Math.max(...rows.map((row) => row.value ?? 0))) {
  const spoken = rows.map(
    ({ name, text, detail }) => `${name}: ${text ? `${text}, ` : ""}${detail}`,
  );
  const bar = ({ name, hue, value = 0, text, detail }, index) =>
    svg(
      "g",
      { transform: `translate(0 ${index * ROW})`, vars: { hue } },
      svg("text", { y: 14 }, clip(name, 20)),
      svg(
        "text",
        { x: "100%", y: 14, "text-anchor": "end" },
        svg("tspan.faint", detail),
        svg("tspan.strong", { dx: 8 }, text),
      ),
      svg("rect.track", { y: 21, width: "100%", height: 8, rx: 4 }),
      value > 0 &&
        svg("rect.bar", {
          y: 21,
          width: `${Math.max(1, (value / most) * 100)}%`,
          height: 8,
          rx: 4,
        }),
    );
  const frame = {
    role: "img",
    "aria-label": `${title}. ${spoken.join("; ")}`,
    height: rows.length * ROW - 8,
  };
  return svg("svg", frame, rows.map(bar));
}
