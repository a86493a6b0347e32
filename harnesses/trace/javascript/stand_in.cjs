// Takes the place of an object in a replay. What the recording does not say of it is a guess that may be varied.
"use strict";
const { USED, digest, keyName } = require("./episode.cjs");
const purity = require("./purity.cjs");

/** @typedef {any} Json */

/** `instanceof`, for a stand-in of a class. @param {any} run @param {Json} maker @param {unknown} value */
function isInstance(run, maker, value) {
  if (!run.isHandle(value)) return false;
  const { name, types } = run.describe(value);
  if (types && maker.standsFor) return types.includes(maker.standsFor);
  return Boolean(run.field(name, `$is ${maker.name}`, `${name} instanceof ${maker.name}`, false));
}

/** @param {any} run @param {Json} entry */
function standIn(run, entry) {
  const { name, types = [] } = entry;
  const prototype = /** @type {any} */ (globalThis)[types.find((/** @type {string} */ it) => it !== "Promise" && purity.GLOBALS.includes(it))]?.prototype;
  const keys = () => {
    const written = [...(run.writes.get(name)?.keys() ?? [])];
    const added = run.changes.filter((/** @type {Json} */ it) => it.object === name && it.key[0] !== "$").map((/** @type {Json} */ it) => it.key);
    // Where they are not known, one key stands for them all, so that a copy still tells of its original.
    const all = new Set([...(entry.keys?.length ? entry.keys : [`all of ${name}`]), ...added, ...written]);
    return [...all].filter((key) => !run.recorded(name, key)?.missing || written.includes(key));
  };
  const get = (/** @type {unknown} */ _, /** @type {PropertyKey} */ key) => {
    if (key === Symbol.toPrimitive) {
      // Equal objects give equal results, in both versions.
      run.guesses[`${name} as a text or a number`] ??= run.calls.length;
      return (/** @type {string} */ hint) => (hint === "number" ? parseInt(digest(name), 16) % 1000 : `<${name}>`);
    }
    if (key === Symbol.hasInstance) return (/** @type {unknown} */ value) => isInstance(run, entry, value);
    if (key === Symbol.iterator) return () => run.items(proxy)[Symbol.iterator]();
    if (run.recorded(name, keyName(key)) === undefined && !run.writes.get(name)?.has(keyName(key))) {
      if (typeof key === "symbol" || key === "then" || key === "$$typeof") return undefined;
      if (key === "toJSON") return () => `<${name}>`;
      if (key === "hasOwnProperty" || (entry.kind === "function" && /^(call|apply|bind)$/.test(String(key)))) return Reflect.get(Function, key);
    }
    return run.member(entry, key);
  };
  /** @type {any} */
  const proxy = new Proxy(entry.kind === "function" ? function () {}.bind(null) : {}, {
    get,
    set(_, key, value) {
      run.noteWrite(proxy, key, value);
      return true;
    },
    deleteProperty: () => true,
    has: (_, key) => get(_, key) !== undefined,
    ownKeys: keys,
    getOwnPropertyDescriptor: (_, key) =>
      keys().includes(key) ? { value: get(_, key), enumerable: true, configurable: true, writable: true } : undefined,
    getPrototypeOf: () => prototype ?? Object.prototype,
    apply: (_, receiver, given) => run.call(proxy, receiver, "", given, USED),
    construct: (_, given) => run.construct(proxy, given),
  });
  return proxy;
}

module.exports = { standIn };
