// Runs characterisation cases on one module, and writes a line for each.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { format, inspect } from "node:util";

const ITEMS = 1000;
const WHOLE = { depth: 20, maxArrayLength: null, maxStringLength: null, breakLength: Infinity, compact: true };

/** @type {{setup: string, cases: string[], target: string, results: string}} */
const request = JSON.parse(readFileSync(process.argv[2], "utf8"));
const loaded = await import(pathToFileURL(request.target).href);
const scope = { subject: loaded.default ?? loaded, require: createRequire(request.target), ...Object(loaded.default), ...loaded };

/** @param {any} value */
async function show(value) {
  if (typeof value === "function") return "a function";
  if (typeof value?.next === "function" && (value[Symbol.iterator] || value[Symbol.asyncIterator])) {
    const items = [];
    for await (const item of value) if (items.push(item) >= ITEMS) break;
    return `iterator ${inspect(items, WHOLE)}`;
  }
  // A stack names lines, which a cleaning moves.
  return inspect(value, WHOLE).replaceAll(/\n\s+at .*/g, "");
}

/** @param {string} source */
async function run(source) {
  const evaluate = new Function("scope", `with (scope) return (async () => { ${request.setup}\n; return [(${source}\n)]; })()`);
  let printed = "";
  console.log = (...parts) => { printed += `${format(...parts)}\n`; };
  let result;
  try {
    const [value] = await evaluate(scope);
    result = value instanceof Promise ? `a promise of ${await show(await value)}` : await show(value);
  } catch (error) {
    result = `the exception ${error instanceof Error ? error.constructor.name : inspect(error, WHOLE)}`;
  }
  return printed ? `${result}; printed ${JSON.stringify(printed)}` : result;
}

let lines = "";
for (const source of request.cases) lines += `${(await run(source)).replaceAll("\n", "\\n")}\n`;
writeFileSync(request.results, lines);
process.exit(0);
