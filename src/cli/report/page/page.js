import { drawChart } from "./chart.js";
import { byId, colour, dark, data, element, files, measures, topOf } from "./common.js";
import { setUpTable, showFile, showRows } from "./table.js";
import { buildTree, drawMap } from "./treemap.js";

const whole = buildTree();
let current = whole;
while (current.children.size === 1 && [...current.children.values()][0].children.size) [current] = current.children.values();

const offered = measures.filter((measure, index) => index === 0 || files.some((file) => measure.of(file) !== null));
const menu = /** @type {HTMLSelectElement} */ (byId("measure"));
menu.append(...offered.map((measure) => element("option", measure.title)));
menu.onchange = draw;

/** "of the last 2 years" for `2.years`, and "since 2024-01-31" for a date. */
function period() {
  const [, count, unit] = /^(\d+)[. ]*([a-z]+?)s?(?:[. ]ago)?$/i.exec(data.since) ?? [];
  if (!unit) return `since ${data.since}`;
  return count === "1" ? `of the last ${unit}` : `of the last ${count} ${unit}s`;
}

/** @type {(lines: (file: typeof files[0]) => number | null, what: string) => string} */
function total(lines, what) {
  const sum = files.reduce((sum, file) => sum + (lines(file) ?? 0), 0);
  return sum ? `, ${sum.toLocaleString("en")} ${what}` : "";
}

const inView = () => files.filter((file) => !current.path || file.name.startsWith(`${current.path}/`));

function draw() {
  const measure = offered[menu.selectedIndex];
  drawMap(current, measure, enter);
  drawChart(inView(), showFile);
  byId("ramp").style.background = `linear-gradient(90deg, ${[0, 1, 2].map((step) => colour(step, 2))})`;
  byId("worst").textContent = topOf(measure) + measure.unit;
}

/** @param {typeof whole} node */
function enter(node) {
  if (!node.children.size) return showFile(node.path);
  current = node;
  draw();
  showRows(inView());
  byId("tiles").querySelector("button")?.focus();
}

byId("map-section").onkeydown = (event) => {
  const tile = /** @type {HTMLElement} */ (event.target);
  if (event.key === "Escape" && current.parent) {
    enter(current.parent);
  } else if (event.key.startsWith("Arrow") && tile.parentElement === byId("tiles")) {
    event.preventDefault();
    /** @type {HTMLElement | null} */ (/Right|Down/.test(event.key) ? tile.nextSibling : tile.previousSibling)?.focus();
  }
};

document.title = byId("title").textContent = `${data.title}: bridge rank`;
byId("summary").textContent =
  `${files.length.toLocaleString("en")} files, ${whole.size.toLocaleString("en")} lines of code` +
  `${total((file) => file.duplicated, "duplicated")}${total((file) => file.removable, "removable")}. Churn counts the commits ${period()}.`;
byId("notes").append(...data.notes.map((note) => element("li", note)));
setUpTable();
draw();
showRows(inView());
addEventListener("resize", draw);
dark.addEventListener("change", () => {
  draw();
  showRows(inView());
});
