import { byId, colour, element, files, functionsOf } from "./common.js";

/**
 * @typedef {import("./common.js").Entry} Row
 * @typedef {Exclude<keyof Row, "functions" | "findings">} Column
 */

const PAGE_ROWS = 50;
/** @type {[Column, string][]} */
const ALL_COLUMNS = [
  ["name", "File"], ["score", "Score"], ["churn", "Churn"], ["sloc", "Lines"], ["cyclomatic", "Complexity"],
  ["cognitive", "Cognitive"], ["nesting", "Nesting"], ["longest", "Longest function"], ["duplicated", "Duplicated"],
  ["removable", "Removable"], ["lint", "Lint"], ["reasons", "Why"],
];
const COLUMNS = ALL_COLUMNS.filter(([column], index) => index < 2 || files.some((file) => file[column]));

const view = { rows: /** @type {Row[]} */ ([]), column: /** @type {Column} */ ("score"), sign: -1, start: 0 };
const filter = /** @type {HTMLInputElement} */ (byId("filter"));

/** @param {Row[]} rows */
const sorted = (rows) => [...rows].sort((a, b) => {
  const [left, right] = [a[view.column] ?? -1, b[view.column] ?? -1];
  return view.sign * (Number(left > right) - Number(left < right));
});

/** @param {Row} row */
function line(row) {
  const made = element("tr", "");
  made.append(...COLUMNS.map(([column]) => element("td", column === "score" ? row.score.toFixed(1) : String(row[column] ?? ""))));
  /** @type {HTMLElement} */ (made.children[1]).style.boxShadow = `inset 5px 0 ${colour(row.score)}`;
  return made;
}

/** @param {[string, string]} finding */
function findingLine([summary, diff]) {
  const cell = /** @type {HTMLTableCellElement} */ (element("td", diff ? "" : summary));
  cell.colSpan = COLUMNS.length;
  if (diff) {
    const lines = diff.split("\n").map((text) => element({ "+": "ins", "-": "del" }[text[0]] ?? "span", `${text}\n`));
    const details = cell.appendChild(element("details", ""));
    details.append(element("summary", summary));
    details.appendChild(element("pre", "")).append(...lines);
  }
  const made = element("tr", "");
  made.className = "finding";
  made.append(cell);
  return made;
}

/** @param {Row} file */
function fileLine(file) {
  const made = line(file);
  if (!file.functions.length && !file.findings.length) return made;
  /** @type {HTMLElement[]} */
  let inner = [];
  const toggle = element("button", file.name, () => {
    for (const row of inner) row.remove();
    inner = inner.length ? [] : [...file.findings.map(findingLine), ...sorted(functionsOf(file)).map(line)];
    for (const row of [...inner].reverse()) {
      row.className ||= "function";
      made.after(row);
    }
    toggle.ariaExpanded = String(inner.length > 0);
  });
  toggle.ariaExpanded = "false";
  made.children[0].replaceChildren(toggle);
  return made;
}

/** @param {number} start */
function turnTo(start) {
  const wanted = filter.value.toLowerCase();
  const rows = sorted(view.rows.filter((row) => row.name.toLowerCase().includes(wanted)));
  view.start = start < rows.length ? Math.max(start, 0) : view.start * Number(start > 0);
  const page = rows.slice(view.start, view.start + PAGE_ROWS);
  byId("rows").replaceChildren(...page.map(fileLine));
  byId("range").textContent = rows.length ? `${view.start + 1} to ${view.start + page.length} of ${rows.length}` : "no files";
  COLUMNS.forEach(([column], index) => {
    byId("columns").children[index].ariaSort = column !== view.column ? null : view.sign > 0 ? "ascending" : "descending";
  });
}

export function setUpTable() {
  document.body.style.setProperty("--figures", String(COLUMNS.length - 2));
  for (const [column, title] of COLUMNS) {
    const sort = () => {
      view.sign = view.column === column ? -view.sign : column === "name" ? 1 : -1;
      view.column = column;
      turnTo(0);
    };
    byId("columns").appendChild(element("th", "")).append(element("button", title, sort));
  }
  filter.oninput = () => turnTo(0);
  byId("previous").onclick = () => turnTo(view.start - PAGE_ROWS);
  byId("next").onclick = () => turnTo(view.start + PAGE_ROWS);
}

/** @param {Row[]} rows */
export function showRows(rows) {
  view.rows = rows;
  filter.value = "";
  turnTo(0);
}

/** @param {string} path */
export function showFile(path) {
  filter.value = path;
  turnTo(0);
  const toggle = [...byId("rows").querySelectorAll("button")].find((button) => button.textContent === path);
  toggle?.click();
  (toggle ?? filter).focus();
}
