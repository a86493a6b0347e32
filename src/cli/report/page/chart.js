import { byId, colour, surface } from "./common.js";

/** @typedef {import("./common.js").Entry} Shown */

const MARGIN = { left: 58, right: 14, top: 10, bottom: 42 };
const NAMED = 3;

/**
 * A logarithmic axis that starts at 0.
 * @type {(values: number[], from: number, to: number) => {at: (value: number) => number, ticks: number[]}}
 */
function axis(values, from, to) {
  const most = values.reduce((a, b) => Math.max(a, b), 3) * 1.2;
  const steps = Array.from({ length: 16 }, (_, step) => (step % 2 ? 3 : 1) * 10 ** (step >> 1));
  const at = (/** @type {number} */ value) => from + ((to - from) * Math.log1p(value)) / Math.log1p(most);
  return { at, ticks: [0, ...steps.filter((tick) => tick <= most)] };
}

/** @type {(shown: Shown[], choose: (path: string) => void) => void} */
export function drawChart(shown, choose) {
  const { pen, width, height } = surface("chart");
  const style = getComputedStyle(document.body);
  const floor = height - MARGIN.bottom;
  const across = axis(shown.map((file) => file.churn ?? 0), MARGIN.left, width - MARGIN.right);
  const up = axis(shown.map((file) => file.cyclomatic), floor, MARGIN.top);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  pen.fillStyle = style.getPropertyValue("--rule");
  for (const tick of across.ticks) pen.fillRect(across.at(tick), MARGIN.top, 1, floor - MARGIN.top);
  for (const tick of up.ticks) pen.fillRect(MARGIN.left, up.at(tick), width - MARGIN.left - MARGIN.right, 1);
  pen.fillStyle = style.getPropertyValue("--faint");
  pen.textAlign = "right";
  for (const tick of up.ticks) pen.fillText(String(tick), MARGIN.left - 8, up.at(tick));
  pen.textAlign = "center";
  for (const tick of across.ticks) pen.fillText(String(tick), across.at(tick), floor + 14);
  pen.fillText("commits", (MARGIN.left + width) / 2, height - 8);
  pen.rotate(-Math.PI / 2);
  pen.fillText("cyclomatic complexity", -floor / 2, 8);
  pen.rotate(Math.PI / 2);

  const points = shown.map((file) => ({ file, x: across.at(file.churn ?? 0), y: up.at(file.cyclomatic) }));
  // The worst come first, and each spot is drawn once.
  const spots = new Map([...points].reverse().map((point) => [`${Math.round(point.x)} ${Math.round(point.y)}`, point]));
  pen.strokeStyle = style.getPropertyValue("--faint");
  pen.lineWidth = 0.5;
  for (const { file, x, y } of spots.values()) {
    pen.fillStyle = colour(file.score);
    pen.beginPath();
    pen.arc(x, y, 4, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }
  pen.fillStyle = style.getPropertyValue("--ink");
  points.slice(0, NAMED).forEach(({ file, x, y }, index) => {
    if (points.slice(0, index).some((other) => Math.abs(other.y - y) < 12)) return;
    pen.textAlign = x > width / 2 ? "right" : "left";
    pen.fillText(file.name.split("/").pop() ?? "", x + (x > width / 2 ? -8 : 8), y, width / 2.5);
  });

  const under = (/** @type {MouseEvent} */ event) =>
    points.find(({ x, y }) => Math.hypot(x - event.offsetX, y - event.offsetY) < 6)?.file;
  byId("chart").onmousemove = (event) => {
    const file = under(event);
    byId("pointed").textContent = file ? `${file.name}: complexity ${file.cyclomatic}, churn ${file.churn}` : "\u00a0";
  };
  byId("chart").onclick = (event) => {
    const file = under(event);
    if (file) choose(file.name);
  };
}
