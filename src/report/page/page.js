import { drawChart } from "./chart.js";
import { byId, colour, dark, data, element, files, worst } from "./common.js";
import { setUpTable, showFile, showRows } from "./table.js";
import { buildTree, drawMap } from "./treemap.js";

const whole = buildTree();
let current = whole;
while (current.children.size === 1 && [...current.children.values()][0].children.size) [current] = current.children.values();

const inView = () => files.filter((file) => !current.path || file.name.startsWith(`${current.path}/`));

function draw() {
  drawMap(current, enter);
  drawChart(inView(), showFile);
  byId("ramp").style.background = `linear-gradient(90deg, ${[0, worst / 2, worst].map(colour)})`;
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
  `${files.length.toLocaleString("en")} files, ${whole.size.toLocaleString("en")} lines of code. Churn counts commits since ${data.since}.`;
byId("notes").append(...data.notes.map((note) => element("li", note)));
byId("worst").textContent = String(worst);
setUpTable();
draw();
showRows(inView());
addEventListener("resize", draw);
dark.addEventListener("change", () => {
  draw();
  showRows(inView());
});
