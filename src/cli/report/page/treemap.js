import { byId, colour, element, files, surface, topOf } from "./common.js";

/**
 * @typedef {{name: string, path: string, size: number, files: import("./common.js").Entry[], parent: Branch | null,
 *   children: Map<string, Branch>}} Branch
 * @typedef {{node: Branch, box: Box, depth: number, name: string}} Tile
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

/** Smaller tiles are drawn, and reached through the table. */
const BUTTONS = 400;
/** The height of a label, and of the strip that a folder keeps for its own. */
const LABEL = 17;

/** @type {(name: string, path: string, parent: Branch | null) => Branch} */
const branch = (name, path, parent) => ({ name, path, size: 0, files: [], parent, children: new Map() });

export function buildTree() {
  const top = branch("all", "", null);
  for (const file of files) {
    let at = top;
    for (const name of file.name.split("/")) {
      const next = at.children.get(name) ?? branch(name, at.path ? `${at.path}/${name}` : name, at);
      at.children.set(name, next);
      at = next;
    }
    for (let up = /** @type {Branch | null} */ (at); up; up = up.parent) {
      up.size += file.sloc;
      up.files.push(file);
    }
  }
  return top;
}

/**
 * Fills `box` with strips along its shorter side, each as long as that keeps its tiles near square.
 * @param {Branch} folder
 * @param {Box} box
 */
function layOut(folder, { x, y, width, height }) {
  const children = [...folder.children.values()].sort((a, b) => b.size - a.size);
  const scale = (width * height) / folder.size;
  /** @type {[Branch, Box][]} */
  const placed = [];
  while (placed.length < children.length) {
    const [start, side, upright] = [placed.length, Math.min(width, height), width >= height];
    let [end, area, best] = [start, 0, Infinity];
    for (; end < children.length; end++) {
      const grown = area + children[end].size * scale;
      const square = (grown / side) ** 2;
      const ratio = Math.max((children[start].size * scale) / square, square / (children[end].size * scale));
      if (ratio > best) break;
      [area, best] = [grown, ratio];
    }
    const depth = area / side;
    let along = upright ? y : x;
    for (const child of children.slice(start, end)) {
      const length = (child.size * scale) / depth;
      placed.push([child, upright ? { x, y: along, width: depth, height: length } : { x: along, y, width: length, height: depth }]);
      along += length;
    }
    [x, y, width, height] = upright ? [x + depth, y, width - depth, height] : [x, y + depth, width, height - depth];
  }
  return placed;
}

/** @type {(node: Branch, measure: import("./common.js").Measure) => number} */
const meanOf = (node, measure) => node.files.reduce((sum, file) => sum + file.sloc * (measure.of(file) ?? 0), 0) / node.size;

/**
 * The tiles of a folder at every depth, parents first. A folder with one subfolder shares its tile with that.
 * @type {(folder: Branch, box: Box, depth: number) => Tile[]}
 */
function tilesOf(folder, box, depth) {
  return layOut(folder, box).flatMap(([child, { x, y, width, height }]) => {
    let [node, name] = [child, child.name];
    while (node.children.size === 1 && [...node.children.values()][0].children.size) {
      [node] = node.children.values();
      name += `/${node.name}`;
    }
    const gap = Math.min(width, height) > 6 ? 0.5 : 0;
    const own = { node, depth, name: node.children.size ? `${name}/` : name, box: { x: x + gap, y: y + gap, width: width - 2 * gap, height: height - 2 * gap } };
    if (!node.children.size || !gap) return [own];
    const strip = hasStrip(own) ? LABEL : 0;
    const edge = strip ? 2 : 0;
    const inner = { x: own.box.x + edge, y: own.box.y + strip, width: own.box.width - 2 * edge, height: own.box.height - strip - edge };
    return [own, ...tilesOf(node, inner, depth + 1)];
  });
}

/** @param {Tile} tile */
const hasStrip = ({ node, box }) => node.children.size > 0 && box.width > 60 && box.height > 3 * LABEL;

/** @type {(tile: Tile, measure: import("./common.js").Measure, choose: (node: Branch) => void) => HTMLElement} */
function button(tile, measure, choose) {
  const { node, box, name } = tile;
  const made = element("button", "", () => choose(node));
  made.title = `${name}: ${node.size.toLocaleString("en")} lines, ${measure.title} ${meanOf(node, measure).toFixed(1)}${measure.unit}`;
  made.ariaLabel = made.title;
  made.tabIndex = -1;
  made.className = node.children.size ? "folder" : "";
  Object.assign(made.style, { left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` });
  const hasRoom = node.children.size ? hasStrip(tile) : box.width > 40 && box.height > LABEL;
  if (hasRoom) made.append(element("span", name));
  return made;
}

/** @type {(folder: Branch, measure: import("./common.js").Measure, choose: (node: Branch) => void) => void} */
export function drawMap(folder, measure, choose) {
  const { pen, width, height } = surface("map-canvas");
  const [all, top] = [tilesOf(folder, { x: 0, y: 0, width, height }, 0), topOf(measure)];
  const frame = getComputedStyle(document.body).getPropertyValue("--rule");
  for (const { node, box } of all) {
    const isOpen = node.children.size && Math.min(box.width, box.height) > 5;
    pen.fillStyle = isOpen ? frame : colour(meanOf(node, measure), top);
    pen.fillRect(box.x, box.y, box.width, box.height);
  }
  // The outermost come first, so that inner ones lie on top, and the arrow keys go through one level at a time.
  const large = all.filter(({ box, depth }) => depth === 0 || (box.width > 40 && box.height > LABEL));
  const tiles = large.sort((a, b) => a.depth - b.depth).slice(0, BUTTONS).map((tile) => button(tile, measure, choose));
  if (tiles.length) tiles[0].tabIndex = 0;
  byId("tiles").replaceChildren(...tiles);
  const crumbs = [];
  for (let up = /** @type {Branch | null} */ (folder); up; up = up.parent) {
    const target = up;
    crumbs.unshift(element("button", up.name, () => choose(target)));
  }
  byId("crumbs").replaceChildren(...crumbs);
}
