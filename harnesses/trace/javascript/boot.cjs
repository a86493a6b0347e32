// Loads the tracer into the realm of the code under test, past a runner's own `require` and its mocks.
"use strict";

/** @param {(name: string) => any} builtIn @param {string} folder @param {any} node */
module.exports = function boot(builtIn, folder, node) {
  /** @type {Record<string, {exports: any}>} */
  const modules = {};
  /** @param {string} name */
  const load = (name) => {
    if (name.startsWith("node:")) return builtIn(name.slice("node:".length));
    if (!modules[name]) {
      modules[name] = { exports: {} };
      const source = builtIn("fs").readFileSync(`${folder}/${name}`, "utf8");
      Function("module", "require", "process", "__dirname", source)(modules[name], load, node, folder);
    }
    return modules[name].exports;
  };
  return load("./trace.cjs");
};
