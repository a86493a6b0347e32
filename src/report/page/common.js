/**
 * A file, or a function in one.
 * @typedef {{name: string, score: number, churn: number | null, sloc: number, cyclomatic: number, nesting: number,
 *   longest: number, lint: number | null, reasons: string, functions: FunctionRow[]}} Entry
 * @typedef {[string, number, number, number, number, number, number]} FunctionRow
 * @typedef {[string, number, number, number, number, number, number, number | null, string, FunctionRow[]]} FileRow
 */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{title: string, since: string, notes: string[], files: FileRow[]}} */
export const data = JSON.parse(byId("data").textContent ?? "");

/** @type {Entry[]} */
export const files = data.files.map(([name, score, churn, sloc, cyclomatic, nesting, longest, lint, reasons, functions]) => (
  { name, score, churn, sloc, cyclomatic, nesting, longest, lint, reasons, functions }
));

/** @type {(file: Entry) => Entry[]} */
export const functionsOf = (file) => file.functions.map(([name, line, score, sloc, cyclomatic, nesting, longest]) => (
  { name: `${name}, line ${line}`, score, churn: null, sloc, cyclomatic, nesting, longest, lint: null, reasons: "", functions: [] }
));

export const worst = files.reduce((most, file) => Math.max(most, Math.ceil(file.score)), 20);
export const dark = matchMedia("(prefers-color-scheme: dark)");

/**
 * Lightness carries the score as well as hue, so that it reads without colour vision.
 * @param {number} score
 */
export function colour(score) {
  const part = Math.min(score / worst, 1);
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
