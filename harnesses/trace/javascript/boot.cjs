// Loads the tracer into the realm of the code under test, past a runner's own `require` and its mocks.
"use strict";

/** The globals that the tracer uses, and that a test may take away for a while. */
const KEPT = ["Map", "Set", "WeakMap", "Proxy", "Reflect", "JSON", "Symbol", "Promise", "Buffer"];

/** @param {(name: string) => any} builtIn @param {string} folder @param {any} node */
module.exports = function boot(builtIn, folder, node) {
  /** @type {Record<string, {exports: any}>} */
  const modules = {};
  const kept = KEPT.map((name) => (name === "Buffer" ? builtIn("buffer").Buffer : /** @type {any} */ (globalThis)[name]));
  /** @param {string} name */
  const load = (name) => {
    if (name.startsWith("node:")) return builtIn(name.slice("node:".length));
    if (!modules[name]) {
      modules[name] = { exports: {} };
      const source = builtIn("fs").readFileSync(`${folder}/${name}`, "utf8");
      Function("module", "require", "process", "__dirname", ...KEPT, source)(modules[name], load, node, folder, ...kept);
    }
    return modules[name].exports;
  };
  return load("./trace.cjs");
};
