import { byId, colour, element, files, surface } from "./common.js";

/**
 * @typedef {{name: string, path: string, size: number, weighted: number, parent: Branch | null, children: Map<string, Branch>}} Branch
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

/** Smaller tiles are drawn, and reached through the table. */
const BUTTONS = 400;

/** @type {(name: string, path: string, parent: Branch | null) => Branch} */
const branch = (name, path, parent) => ({ name, path, size: 0, weighted: 0, parent, children: new Map() });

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
      up.weighted += file.sloc * file.score;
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

/** @type {(pen: CanvasRenderingContext2D, node: Branch, box: Box) => void} */
function paint(pen, node, { x, y, width, height }) {
  const gap = Math.min(width, height) > 6 ? 0.5 : 0;
  const box = { x: x + gap, y: y + gap, width: width - 2 * gap, height: height - 2 * gap };
  if (node.children.size && gap) {
    for (const [child, inner] of layOut(node, box)) paint(pen, child, inner);
  } else {
    pen.fillStyle = colour(node.weighted / node.size);
    pen.fillRect(box.x, box.y, box.width, box.height);
  }
}

/** @type {(node: Branch, box: Box, choose: (node: Branch) => void) => HTMLElement} */
function tile(node, box, choose) {
  const button = element("button", "", () => choose(node));
  const name = node.name + (node.children.size ? "/" : "");
  button.title = `${name}: ${node.size.toLocaleString("en")} lines, score ${(node.weighted / node.size).toFixed(1)}`;
  button.ariaLabel = button.title;
  button.tabIndex = -1;
  Object.assign(button.style, { left: `${box.x}px`, top: `${box.y}px`, width: `${box.width}px`, height: `${box.height}px` });
  if (box.width > 40 && box.height > 20) button.append(element("span", name));
  return button;
}

/** @type {(folder: Branch, choose: (node: Branch) => void) => void} */
export function drawMap(folder, choose) {
  const { pen, width, height } = surface("map-canvas");
  const placed = layOut(folder, { x: 0, y: 0, width, height });
  for (const [child, box] of placed) paint(pen, child, box);
  const tiles = placed.slice(0, BUTTONS).map(([child, box]) => tile(child, box, choose));
  if (tiles.length) tiles[0].tabIndex = 0;
  byId("tiles").replaceChildren(...tiles);
  const crumbs = [];
  for (let up = /** @type {Branch | null} */ (folder); up; up = up.parent) {
    const target = up;
    crumbs.unshift(element("button", up.name, () => choose(target)));
  }
  byId("crumbs").replaceChildren(...crumbs);
}
