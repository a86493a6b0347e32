// Which of JavaScript's own functions only compute, and which values are plain data.
"use strict";
const { types } = require("node:util");

const GLOBALS = `Object Array String Number Boolean Symbol BigInt Math JSON Reflect RegExp Map Set WeakMap WeakSet Promise Date
  Error TypeError RangeError SyntaxError AggregateError parseInt parseFloat isNaN isFinite encodeURI decodeURI encodeURIComponent
  decodeURIComponent URL URLSearchParams Buffer TextEncoder TextDecoder Intl Uint8Array ArrayBuffer structuredClone atob btoa
  Function`.split(/\s+/);
const MODULES = {
  path: "join dirname basename extname normalize parse format isAbsolute relative resolve",
  url: "fileURLToPath pathToFileURL format parse",
  querystring: "parse stringify",
  util: "format isDeepStrictEqual",
};
/** They change nothing, so making them more or less often is no difference. */
const LOOKING = /^(Date\.now|Date|Math\.random|(performance\.now|process\.(cwd|hrtime|uptime))|(.*\.)?(existsSync|randomUUID|randomBytes))$/;
const FRAME = /__bridge_t(\d+)\s*=/;
const source = Function.prototype.toString;

/** The name of each global and function that only computes. @type {Map<unknown, string>} */
const library = new Map(GLOBALS.map((name) => [/** @type {any} */ (globalThis)[name], name]));
library.delete(undefined);
for (const [module, names] of Object.entries(MODULES)) {
  for (const name of names.split(" ")) library.set(require(`node:${module}`)[name], `${module}.${name}`);
}

/** @param {unknown} value @returns {value is any} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/** @param {any} value */
function isPlain(value) {
  if (typeof value !== "object" || types.isProxy(value) || types.isModuleNamespaceObject(value)) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || (Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "isPrototypeOf"));
}

/** The names of its classes, its own first. @param {any} value */
function classesOf(value) {
  const names = [];
  for (let prototype = Object.getPrototypeOf(value); prototype && names.length < 20; prototype = Object.getPrototypeOf(prototype)) {
    const name = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value?.name;
    if (typeof name === "string") names.push(name);
  }
  return names;
}

/** @param {any} value @returns {"list" | "Map" | "Set" | "dict" | undefined} */
function containerKind(value) {
  if (types.isProxy(value)) return undefined;
  if (Array.isArray(value)) return "list";
  if (types.isMap(value) || types.isSet(value)) return /** @type {const} */ (["Map", "Set"]).find((it) => it === classesOf(value)[0]);
  return isPlain(value) ? "dict" : undefined;
}

/** Whether the language or `library` has made it, as a date, an iterator or a promise. @param {any} value */
function isNative(value) {
  if (types.isProxy(value)) return false;
  if (typeof value === "function") return source.call(value).endsWith("{ [native code] }");
  const tag = Object.prototype.toString.call(value);
  return types.isDate(value) || /Iterator|Generator|Intl\./.test(tag) || GLOBALS.slice(1).includes(classesOf(value)[0]);
}

/** @type {WeakMap<Function, number | undefined>} */
const numbers = new WeakMap();

/** The number of a function that has probes. @param {unknown} value */
function ownNumber(value) {
  if (typeof value !== "function" || types.isProxy(value)) return undefined;
  if (!numbers.has(value)) {
    const text = source.call(value);
    const found = /^class\b/.test(text) ? null : FRAME.exec(text);
    numbers.set(value, found ? Number(found[1]) : undefined);
  }
  return numbers.get(value);
}

module.exports = { GLOBALS, LOOKING, library, isObject, isPlain, classesOf, containerKind, isNative, ownNumber };
