// One measure over time, from zero. A meeting's own effect is solid, and the drift between dashed.

import { svg } from "../core/dom.js";
import { day, moment, timeOfDay } from "../core/words.js";

const [TOP, FOOT, HEIGHT] = [18, 78, 96];
const MOST_DOTS = 30;

/** `points` are { at, name, value }, oldest first, where `name` is before, after or now. */
export function trendLine({ name: title, format }, points) {
  const values = points.map((point) => point.value);
  const most = Math.max(...values);
  const x = (index) => `${2 + (index / (points.length - 1)) * 96}%`;
  const y = (index) => FOOT - (most && values[index] / most) * (FOOT - TOP);
  const segment = (point, index) =>
    index > 0 &&
    svg("line.stroke", {
      class: point.name !== "after" && "drift",
      x1: x(index - 1),
      y1: y(index - 1),
      x2: x(index),
      y2: y(index),
    });
  const dot = ({ at, name, value }, index) =>
    svg(
      "circle.dot",
      { class: name, cx: x(index), cy: y(index), r: points.length > MOST_DOTS ? 1.5 : 3 },
      svg("title", `${moment(at)}, ${name}: ${format(value)}`),
    );
  const rule = (height) => svg("line.rule", { x1: 0, x2: "100%", y1: height, y2: height });
  const [first, last] = [points[0].at, points.at(-1).at];
  const tick = new Date(first).toDateString() === new Date().toDateString() ? timeOfDay : day;
  const spoken = `${title} went from ${format(values[0])} to ${format(values.at(-1))}, and was ${format(most)} at most.`;
  return svg(
    "svg",
    { role: "img", "aria-label": spoken, height: HEIGHT },
    rule(FOOT),
    most > 0 && [
      rule(TOP),
      svg(
        "text.faint.tick",
        { x: "100%", y: TOP - 7, "text-anchor": "end" },
        `peak ${format(most)}`,
      ),
    ],
    points.map(segment),
    points.map(dot),
    svg("text.faint.tick", { y: HEIGHT - 2 }, tick(first)),
    svg("text.faint.tick", { x: "100%", y: HEIGHT - 2, "text-anchor": "end" }, tick(last)),
  );
}
