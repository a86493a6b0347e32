/**
 * A file, or a function in one. A finding is its summary and its diff.
 * @typedef {{name: string, score: number, churn: number | null, sloc: number, cyclomatic: number, nesting: number,
 *   longest: number, lint: number | null, reasons: string, functions: FunctionRow[], cognitive: number,
 *   duplicated: number | null, removable: number | null, findings: [string, string][]}} Entry
 * @typedef {[string, number, number, number, number, number, number, number]} FunctionRow
 * @typedef {[string, number, number, number, number, number, number, number | null, string, FunctionRow[], number,
 *   number | null, number | null, [string, string][]]} FileRow
 * @typedef {{title: string, of: (file: Entry) => number | null, unit: string}} Measure
 */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{title: string, since: string, notes: string[], files: FileRow[]}} */
export const data = JSON.parse(byId("data").textContent ?? "");

/** @type {Entry[]} */
export const files = data.files.map((row) => {
  const [name, score, churn, sloc, cyclomatic, nesting, longest, lint, reasons, functions, cognitive, duplicated, removable, findings] = row;
  return { name, score, churn, sloc, cyclomatic, nesting, longest, lint, reasons, functions, cognitive, duplicated, removable, findings };
});

/** @type {(file: Entry) => Entry[]} */
export const functionsOf = (file) => file.functions.map(([name, line, score, sloc, cyclomatic, nesting, longest, cognitive]) => ({
  name: `${name}, line ${line}`, score, sloc, cyclomatic, nesting, longest, cognitive,
  churn: null, lint: null, duplicated: null, removable: null, reasons: "", functions: [], findings: [],
}));

/** @type {(lines: number | null, file: Entry) => number | null} */
const perHundred = (lines, file) => (lines === null ? null : (100 * lines) / file.sloc);

/**
 * What the treemap can be coloured by. Each is a density, so that a folder's is the mean over its lines.
 * @type {Measure[]}
 */
export const measures = [
  { title: "score", of: (file) => file.score, unit: "" },
  { title: "cognitive complexity", of: (file) => perHundred(file.cognitive, file), unit: " in 100 lines" },
  { title: "duplicated lines", of: (file) => perHundred(file.duplicated, file), unit: "%" },
  { title: "removable lines", of: (file) => perHundred(file.removable, file), unit: "%" },
];

/**
 * The value that gets the deepest colour.
 * @param {Measure} measure
 */
export const topOf = (measure) => Math.min(100, files.reduce((most, file) => Math.max(most, Math.ceil(measure.of(file) ?? 0)), 20));

export const worst = topOf(measures[0]);
export const dark = matchMedia("(prefers-color-scheme: dark)");

/**
 * Lightness carries the value as well as hue, so that it reads without colour vision.
 * @param {number} value
 */
export function colour(value, top = worst) {
  const part = Math.min(value / top, 1);
  const lightness = dark.matches ? 24 + 40 * part : 91 - 53 * part;
  return `hsl(${48 - 44 * part} ${dark.matches ? 12 + 78 * part : 55 + 20 * part}% ${lightness}%)`;
}

/**
 * All text goes in as text, never as markup.
 * @param {string} tag
 * @param {string} text
 * @param {() => void} [onClick]
 */
export function element(tag, text, onClick) {
  const made = document.createElement(tag);
  made.textContent = text;
  if (onClick) made.addEventListener("click", onClick);
  return made;
}

/**
 * A cleared canvas that is measured in CSS pixels.
 * @param {string} id
 */
export function surface(id) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}
