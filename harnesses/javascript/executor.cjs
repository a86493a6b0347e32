// Runs bridge's programs on one version of a JavaScript or TypeScript project. harnesses/README.md gives the protocol.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { createRequire } = require("node:module");
const { install, strip } = require("./loader.cjs");

/** @typedef {any[]} Wire */
/** @type {{folder: string, hidden: string[], imports: Record<string, Record<string, string>>}} */
const settings = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));
const ITEMS = 200;
const DEPTH = 7;
const SETTLING_MS = 100;
// Where the engine throws one of these, the input was not one that the code is meant for.
const CRASH = new RegExp(
  "^Cannot (read|set|convert|destructure|use|access|create|assign|mix|add|define)|is not (a function|a constructor|defined|" +
    "iterable|async iterable)|^Maximum call stack|^Invalid (array|string) length|^Class constructor|^Reduce of empty|" +
    "called on (null|non-object|incompatible)|^Right-hand side|^Converting circular|serialize a BigInt",
);
// A change may drop a package, and then the old code cannot run here.
const NOT_INSTALLED = /^Cannot find (module|package) /;
const NOTHING = Symbol("nothing");
const hidden = new Set(settings.hidden);
const { stringify } = JSON;
const { setTimeout, clearTimeout } = globalThis;

// The mark of this process has a random name, and so a random place. At the end, it is the same for both versions.
for (const [name, value] of Object.entries(process.env)) {
  if (name.startsWith("BRIDGE_COMMAND_")) {
    delete process.env[name];
    process.env[name] = value;
  }
}

/** @type {Set<number>} */
const hits = new Set();
/** @type {Map<string, any>} */
const entries = new Map();
/** @type {Map<string, Function>} */
const compiled = new Map();
/** @type {Set<string>} */
const described = new Set();
/** @type {any[]} */
let newTypes = [];

/** @param {any} value */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";
/** @param {any} value */
const isPlain = (value) => isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
/** @param {string} name */
const isPublic = (name) => !name.startsWith("_") && !hidden.has(name);
/** @param {any} value */
const isClass = (value) => /^class\b/.test(String(value)) || Object.getOwnPropertyNames(value.prototype ?? {}).length > 1;
/** @param {any} prototype */
const isBuiltIn = (prototype) => /\[native code\]/.test(String(prototype.constructor)) && Object.hasOwn(prototype, "constructor");

/** The prototypes of a value up to the built-in ones, after the value itself. @param {any} value */
function layers(value) {
  const found = [value];
  for (let next = Object.getPrototypeOf(value); next && !isBuiltIn(next); next = Object.getPrototypeOf(next)) found.push(next);
  return found;
}

/** @param {Function} callee */
const parameters = (callee) => Array.from({ length: callee.length }, () => ["", "", "required"]);

/** Each member comes with the name of its declaration, for bridge to look its types up. @param {any} value */
function members(value) {
  const found = new Map();
  if (typeof value === "function") {
    const key = isClass(value) ? `${value.name}.constructor` : value.name;
    found.set("", [isClass(value) ? "new" : "call", "", key, parameters(value)]);
  }
  for (const layer of layers(value)) {
    const owner = typeof layer === "function" ? layer.name : isPlain(value) ? "" : layer.constructor?.name;
    for (const [name, { value: member, get }] of Object.entries(Object.getOwnPropertyDescriptors(layer))) {
      if (!isPublic(name) || ["constructor", "prototype", "caller", "arguments"].includes(name)) continue;
      // A method that a constructor has bound is declared further up.
      if (found.has(name) && !found.get(name).isBound) continue;
      const exported = get && isPlain(value) && value.__esModule ? value[name] : member;
      if (typeof exported === "function" && isClass(exported)) {
        found.set(name, ["new", name, `${exported.name}.constructor`, parameters(exported)]);
      } else if (typeof exported === "function") {
        const key = owner ? `${owner}.${name}` : exported.name;
        found.set(name, Object.assign(["call", name, key, parameters(exported)], { isBound: key && exported.name.startsWith("bound ") }));
      } else if (get || isObject(exported)) {
        found.set(name, ["get", name, "", []]);
      }
    }
  }
  return [...found.values()];
}

/** @param {string} name @param {any} value */
function describe(name, value) {
  if (described.has(name)) return;
  described.add(name);
  const bases = name.startsWith("entry ") ? [] : layers(value).slice(1).map((layer) => String(layer.constructor?.name));
  newTypes.push([name, typeof value === "function" ? [] : bases, isObject(value) ? members(value) : []]);
}

/** The name of a value's type, if it has members to call. @param {any} value */
function kindOf(value) {
  let name = "";
  if (typeof value === "function") {
    name = `function ${value.name}/${value.length}`;
  } else if (isPlain(value)) {
    const active = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, it]) => it.get || typeof it.value === "function");
    name = active.length > 0 ? `{${active.slice(0, 12).map(([key]) => key)}}` : "";
  } else if (isObject(value) && layers(value).length > 1) {
    name = String(value.constructor?.name);
  }
  if (name) describe(name, value);
  return name;
}

/** @param {string} name */
async function entry(name) {
  if (!entries.has(name)) {
    const file = path.join(settings.folder, name);
    let loaded;
    try {
      loaded = require(file);
    } catch (error) {
      loaded = await import(pathToFileURL(file).href).catch(() => Promise.reject(error));
    }
    entries.set(name, loaded);
    describe(`entry ${name}`, loaded);
  }
}

/** What a caller can see of a value. It runs no getter. @param {any} value @param {any[]} outer @returns {string} */
function show(value, outer = []) {
  if (typeof value === "string") return stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (!isObject(value)) return Object.is(value, -0) ? "-0" : String(value);
  if (typeof value === "function") return "a function";
  if (outer.length > DEPTH || outer.includes(value)) return "...";
  if (value instanceof Date) return `new Date(${value.getTime()})`;
  if (value instanceof RegExp) return String(value);
  if (value instanceof Promise) return "a promise";
  const inner = [...outer, value];
  /** @param {Iterable<any>} items */
  const list = (items) => `[${Array.from(items).slice(0, ITEMS).map((item) => show(item, inner)).join(", ")}]`;
  if (Array.isArray(value)) return list(value);
  const name = isPlain(value) ? "" : `${value.constructor?.name} `;
  if (value instanceof Map || value instanceof Set || ArrayBuffer.isView(value)) return name + list(/** @type {any} */ (value));
  const fields = value instanceof Error ? [`message: ${stringify(value.message)}`] : [];
  for (const key of Object.keys(value).slice(0, ITEMS)) {
    const field = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(value, key));
    // A plain object's keys are data, unless it has methods or getters of its own.
    const isShown = isPublic(key) || (isPlain(value) && !kindOf(value));
    if (isShown && key !== "stack" && (isPlain(value) || typeof field.value !== "function")) {
      fields.push(`${stringify(key)}: ${field.get ? "a getter" : show(field.value, inner)}`);
    }
  }
  return `${name}{${fields.join(", ")}}`;
}

/** @param {any} value */
function showSafely(value) {
  try {
    return show(value).slice(0, 20000);
  } catch {
    return "a value that cannot be shown";
  }
}

/** Takes something out of each plain container, which keeps every type as it is. @param {any} value */
function spoil(value, depth = 3) {
  if (!isObject(value) || Object.isFrozen(value) || depth === 0) return;
  if (value instanceof Date) value.setTime(value.getTime() + 1);
  if (value instanceof Map || value instanceof Set) value.delete(value.keys().next().value);
  if (Array.isArray(value) || (isPlain(value) && !kindOf(value))) {
    for (const item of Object.values(value)) spoil(item, depth - 1);
    if (Array.isArray(value)) value.pop();
    else Reflect.deleteProperty(value, Object.keys(value).at(-1) ?? "");
  }
}

/** Runs what is lazy. @param {any} value @returns {Promise<[string, any]>} */
async function settled(value) {
  if (value instanceof Promise) {
    let timer;
    const late = new Promise((resolve) => (timer = setTimeout(resolve, SETTLING_MS, "nothing so far")));
    try {
      return ["a promise of ", await Promise.race([value, late])];
    } finally {
      clearTimeout(timer);
    }
  }
  if (!/Generator|Iterator/.test(isObject(value) ? String(value[Symbol.toStringTag]) : "")) return ["", value];
  const items = [];
  for await (const item of value) if (items.push(item) >= ITEMS) break;
  return ["an iterator of ", items];
}

/** What a test's own function calls for its assertions. It takes anything, and does nothing. @type {any} */
const ignored = new Proxy(() => {}, { get: (_, key) => (key === "then" ? undefined : ignored), apply: () => ignored });

class Run {
  /** @type {any[]} */
  results = [];
  /** @type {any[][]} */
  arguments = [];

  /** @param {Wire} wire @returns {any} */
  value([tag, first, second, third]) {
    switch (tag) {
      case "null": return null;
      case "absent": return undefined;
      case "bool": return first === "true";
      case "int": case "float": return Number(first);
      case "text": return first;
      case "list": return first.map((/** @type {Wire} */ item) => this.value(item));
      case "map": return Object.fromEntries(first.map((/** @type {Wire[]} */ pair) => pair.map((it) => this.value(it))));
      case "as": return this.wrapped(first, second);
      case "entry": if (entries.has(first)) return entries.get(first); break;
      case "code": return this.code(first, third);
      default: if (this.results[first] !== NOTHING) return this.results[first];
    }
    throw new Error("it needs a step that has failed");
  }

  /** @param {string} name @param {Wire} inner */
  wrapped(name, inner) {
    if (name === "callback") {
      return (/** @type {any[]} */ ...values) => {
        console.log(`called with ${showSafely(values)}`);
        return inner[0] === "absent" ? values[0] : this.value(inner);
      };
    }
    const value = this.value(inner);
    return name === "date" ? new Date(value) : name === "bigint" ? BigInt(value) : name === "set" ? new Set(value) : Buffer.from(value);
  }

  /** @param {string} text @param {[string, Wire][]} scope */
  code(text, scope) {
    const names = scope.map(([name]) => name);
    const key = `${names} ${text}`;
    if (!compiled.has(key)) {
      const make = (/** @type {string} */ body) => new Function(...names, "expect", "assert", "t", body);
      const body = `return (${text}\n);`;
      try {
        compiled.set(key, make(body));
      } catch {
        compiled.set(key, make(`${strip(`const value = (${text}\n);`)}\nreturn value;`));
      }
    }
    return compiled.get(key)?.(...scope.map(([, value]) => this.value(value)), ignored, ignored, ignored);
  }

  /** @param {string} action @param {any} on @param {string} name @param {any[]} values @param {Wire} receiver */
  take(action, on, name, values, receiver) {
    // A CommonJS module is its own default export.
    const isSelf = name === "" || (name === "default" && receiver[0] === "entry" && on.default === undefined);
    switch (action) {
      case "make": return on;
      case "get": return isSelf ? on : on[name];
      case "set": return void (on[name] = values[0]);
      case "new": return Reflect.construct(isSelf ? on : on[name], values);
      case "case": {
        const own = { subject: on.default ?? on, require: createRequire(path.join(settings.folder, receiver[1])) };
        const evaluate = new Function("scope", `with (scope) return (async () => { ${values[0]}\n; return (${name}\n); })()`);
        return evaluate({ ...own, ...Object(on.default), ...on });
      }
      default: return isSelf ? on(...values) : on[name](...values);
    }
  }

  /** @param {Wire} step @returns {Promise<string[]>} */
  async step([action, receiver, name, listed]) {
    const place = this.results.push(NOTHING) - 1;
    this.arguments.push([]);
    if (action === "spoil") {
      for (const value of name === "arguments" ? this.arguments[receiver[1]] : [this.results[receiver[1]]]) spoil(value);
      return ["value", "", ""];
    }
    let on;
    try {
      if (receiver[0] === "entry") await entry(receiver[1]);
      on = this.value(receiver);
      this.arguments[place] = listed.map((/** @type {Wire} */ [, value]) => this.value(value));
    } catch (error) {
      return ["missing", String(error), ""];
    }
    let form = "";
    try {
      let result = this.take(action, on, name, this.arguments[place], receiver);
      form = result instanceof Promise && action !== "case" ? "a rejection of " : "";
      if (isObject(result)) [form, result] = await settled(result);
      const kind = kindOf(result);
      const same = kind && typeof result !== "function" ? this.results.indexOf(result) : -1;
      this.results[place] = result;
      const text = action === "make" ? "" : (action === "case" ? "" : form) + showSafely(result);
      return ["value", same < 0 ? text : `${text}, the same object as v${same + 1}`, kind];
    } catch (error) {
      const isCrash =
        error instanceof Error && (NOT_INSTALLED.test(error.message) || (!Object.hasOwn(error, "code") && CRASH.test(error.message)));
      return isCrash ? ["crash", error.name, ""] : ["error", form + showSafely(error), ""];
    }
  }

  /** @param {number} place @param {string} action */
  afterwards(place, action) {
    const values = [action === "make" ? null : this.results[place], ...this.arguments[place]];
    return values.filter((value) => typeof value === "object" && value !== null).map(showSafely).join("; ");
  }
}

/** @param {Wire[]} program */
async function run(program) {
  const state = new Run();
  const outcomes = [];
  let seed = 1;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  for (const step of program) {
    outcomes.push([...(await state.step(step)), [...hits]]);
    hits.clear();
  }
  return [outcomes, program.map(([action], place) => state.afterwards(place, action))];
}

async function main() {
  Object.assign(globalThis, {
    __bridgeHit: (/** @type {number} */ probe) => void hits.add(probe),
    __bridgeTest(/** @type {number} */ probe, /** @type {unknown} */ value) {
      hits.add(value ? probe + 1 : probe);
      return value;
    },
  });
  Object.assign(process, {
    exit(/** @type {number} */ status) {
      throw new Error(`the process exits with status ${status ?? 0}`);
    },
  });
  process.on("unhandledRejection", () => {}).on("uncaughtException", () => {});
  process.argv.length = 2;
  Error.stackTraceLimit = 1;
  install(settings);
  const request = Buffer.alloc(1 << 17);
  for (let length = 0, read = 1; read > 0; ) {
    read = fs.readSync(3, request, length, request.length - length, null);
    length += read;
    if (request[length - 1] !== 10) continue;
    const reply = [...(await run(JSON.parse(request.toString("utf8", 0, length)))), newTypes];
    // Half of a surrogate pair is no text to bridge.
    fs.writeFileSync(4, `${stringify(reply).replaceAll(/(?<!\\)((?:\\\\)*)\\(ud[89a-f])/g, "$1\\\\$2")}\n`);
    [newTypes, length] = [[], 0];
  }
}

main();
