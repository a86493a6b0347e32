// Runs a function again with nothing of its project: a recorded world gives its inputs and answers its calls.
"use strict";
const fs = require("node:fs");
const readline = require("node:readline");
const { Episode, CALLING_BACK, DROPPED, keyName } = require("./episode.cjs");
const { Frame } = require("./frame.cjs");
const { strip } = require("./loader.cjs");
const purity = require("./purity.cjs");
const { standIn } = require("./stand_in.cjs");

/** @typedef {any} Json */

const SETTINGS = JSON.parse(fs.readFileSync(`${__dirname}/settings.json`, "utf8"));
/** @type {Map<number, Json>} */
const FUNCTIONS = new Map(SETTINGS.functions.map((/** @type {Json} */ it) => [it.number, it]));
const WORDS = new Set(SETTINGS.words);
const STEPS = 20000;
const INVENTED = { invented: true };
const MISSING = { missing: true };
/** @type {any} */
const globals = globalThis;
/** What markup is compiled to. */
const markup = (/** @type {unknown} */ type, /** @type {unknown} */ props, /** @type {unknown} */ key) => ({ type, props, key });
const JSX = { jsx: markup, jsxs: markup, Fragment: "Fragment" };
const element = (/** @type {unknown} */ type, /** @type {object} */ props, /** @type {unknown[]} */ ...children) =>
  markup(type, { ...props, children }, undefined);

/** @type {Map<number, Function>} */
const makers = new Map();

/** Gives the function for a scope and a `this`. @param {Json} described */
function makerOf({ number, source, path }) {
  if (!makers.has(number)) {
    const piece = `exports.make = function () { return (${source}\n); };`;
    const plain = /(ts|x)$/.test(path) || /<\/|\/>/.test(source) ? strip(piece, `${SETTINGS.folder}/${path}`) : piece;
    const cut = plain.replaceAll("import.meta", '__bridge.module("import.meta")').replace(/(?<![.\w])import\(/g, "__bridge.load(");
    const body = `with (scope) { (function () { "use strict"; ${cut}\n})(); } return exports.make;`;
    makers.set(number, Function("scope", "exports", "require", body));
  }
  return /** @type {Function} */ (makers.get(number));
}

class Counted extends Frame {
  live() {
    return this.episode;
  }

  /** @param {number} mark */
  hit(mark) {
    const run = /** @type {Replay} */ (this.episode);
    if (run.steps++ > STEPS) run.giveUp();
    super.hit(mark);
  }

  /** @param {any} receiver @param {number} use @returns {any} */
  method(receiver, use) {
    const run = /** @type {Replay} */ (this.episode);
    if (!run.entries.get(receiver)?.isInvented) return super.method(receiver, use);
    const get = (/** @type {unknown} */ _, /** @type {string} */ key) => (/** @type {any[]} */ ...given) =>
      super.method(run.asBuiltIn(receiver, key, given) ?? receiver, use)[key](...given);
    return new Proxy(Object.create(null), { get });
  }

  /** An invented object may turn out to be a function. @param {unknown} callee */
  canCall(callee) {
    const run = /** @type {Replay} */ (this.episode);
    return typeof callee === "function" || (run.isHandle(callee) && run.describe(callee).isInvented);
  }
}

class Replay extends Episode {
  /** @param {number} number @param {Json} world @param {Json[]} changes */
  constructor(number, world, changes) {
    super(number);
    this.world = world;
    this.changes = changes;
    /** @type {Map<string, any>} */
    this.built = new Map();
    /** @type {Map<any, Json>} */
    this.entries = new Map();
    /** Where it took a value from, which a variation may change. @type {Map<string, Json>} */
    this.places = new Map();
    /** What no recording says, each with the number of calls before it. @type {Record<string, number>} */
    this.guesses = {};
    /** @type {Frame | undefined} */
    this.root = undefined;
    /** @type {unknown} */
    this.receiver = undefined;
    this.steps = 0;
    this.isInconclusive = false;
  }

  /** @returns {never} */
  giveUp() {
    this.isInconclusive = true;
    throw new Error("inconclusive");
  }

  /** @param {number} number @param {Frame | undefined} outer @param {unknown} _receiver @param {unknown} _given @param {() => Json} scope */
  enter(number, outer, _receiver, _given, scope) {
    const frame = new Counted(this, !this.root);
    this.root ??= frame;
    if (!outer) frame.watch(FUNCTIONS.get(number).assigned.filter((/** @type {string} */ it) => it[0] !== "#"), scope());
    return frame;
  }

  /** @param {string} name @param {string} key @returns {Json} */
  recorded(name, key) {
    const change = this.changes.findLast((it) => it.object === name && it.key === key);
    const fields = this.world[name]?.fields ?? {};
    return change ? change.value : Object.hasOwn(fields, key) ? fields[key] : undefined;
  }

  /** @param {string} object @param {string} key @param {Json} value */
  notePlace(object, key, value) {
    if (!this.places.has(`${object}\n${key}`)) this.places.set(`${object}\n${key}`, { object, key, value });
  }

  /** @param {string} name @param {string} key @param {string} path @param {Json} fallback @returns {any} */
  field(name, key, path, fallback = INVENTED) {
    const place = `${name}\n${key}`;
    if (!this.built.has(place)) {
      const recorded = this.recorded(name, key);
      if (fallback !== MISSING && !Object.hasOwn(this.world[name]?.fields ?? {}, key)) this.guesses[path] ??= this.calls.length;
      this.notePlace(name, key, recorded === undefined ? fallback : recorded);
      this.built.set(place, this.build(recorded === undefined ? fallback : recorded, path));
    }
    return this.built.get(place);
  }

  /** @param {Json} spelled @param {string} path @returns {any} */
  build(spelled, path) {
    if (!purity.isObject(spelled)) return spelled;
    if ("ref" in spelled) return this.object(spelled.ref);
    if ("own" in spelled) return this.own(spelled.own);
    if ("library" in spelled) return [...purity.library].find(([, name]) => name === spelled.library)?.[0];
    if ("float" in spelled) return Number(spelled.float);
    if ("native" in spelled) {
      const [type, ...given] = spelled.native;
      const make = { Symbol: Symbol.for, BigInt, Buffer: Buffer.from }[/** @type {"Symbol"} */ (type)];
      const value = make ? Reflect.apply(make, undefined, given) : Reflect.construct(globals[type], given);
      if (type === "Date") this.givenDates.add(value);
      return value;
    }
    if ("items" in spelled) {
      return this.container(path, spelled.kind, () => spelled.items.map((/** @type {Json} */ it, /** @type {number} */ at) => this.build(it, `${path}[${at}]`)));
    }
    if ("later" in spelled) return this.promise({ name: `${path}.later` }, () => this.build(spelled.later, path));
    if ("missing" in spelled || "undefined" in spelled) return undefined;
    this.guesses[path] ??= this.calls.length;
    return this.handle({ name: path, isInvented: true }, standIn);
  }

  /** @param {Json} entry @param {(run: Replay, entry: Json) => any} make */
  handle(entry, make) {
    if (!this.built.has(entry.name)) {
      const value = make(this, entry);
      this.built.set(entry.name, value);
      this.named.set(value, entry.name);
      this.entries.set(value, entry);
    }
    return this.built.get(entry.name);
  }

  /** @param {Json} entry @param {() => unknown} settle */
  promise(entry, settle) {
    return this.handle({ ...entry, isPromise: true }, () => Promise.resolve().then(settle));
  }

  /** @param {string} name @param {string} kind @param {() => any[]} contents */
  container(name, kind, contents) {
    const value = kind === "list" ? [] : kind === "dict" ? {} : new globals[kind]();
    this.built.set(name, value);
    this.named.set(value, name);
    this.data.add(value);
    const items = contents();
    for (let at = 0; at < items.length; at += kind === "dict" || kind === "Map" ? 2 : 1) {
      if (kind === "dict") value[items[at]] = items[at + 1];
      else value[{ list: "push", Set: "add", Map: "set" }[/** @type {"list"} */ (kind)]](...items.slice(at, kind === "Map" ? at + 2 : at + 1));
    }
    return value;
  }

  /** @param {string} name @returns {any} */
  object(name) {
    const entry = this.world[name];
    if (this.built.has(name)) return this.built.get(name);
    if (entry.leadsTo) return this.build(entry.leadsTo, name);
    if (entry.isPromise && entry.types[0] === "Promise") return this.promise(entry, () => this.settled(name));
    if (entry.name) return this.handle(entry, standIn);
    const added = this.changes.filter((it) => it.object === name).map((it) => it.key);
    const keys = [...new Set([...Object.keys(entry.fields), ...added])];
    return this.container(name, entry.kind, () =>
      keys.flatMap((key, index) => {
        const spelled = this.recorded(name, key);
        if (WORDS.has(key) || index < 4) this.notePlace(name, key, spelled);
        if (spelled?.missing) return [];
        const value = this.build(spelled, `${name}.${key}`);
        return entry.hasKeys ? [key, value] : [value];
      }),
    );
  }

  /** @param {string} name */
  settled(name) {
    const error = this.recorded(name, "$error");
    if (error !== undefined) throw this.error(error, name);
    this.notePlace(name, "$error", MISSING);
    return this.field(name, "$value", `${name}.$value`);
  }

  /** @param {Json} spelled @param {string} path */
  error(spelled, path) {
    return spelled?.caught ? new Error("made up") : this.build(spelled, path);
  }

  /** @param {number} number */
  own(number) {
    const described = FUNCTIONS.get(number) ?? this.giveUp();
    if (!this.built.has(`$own${number}`)) {
      const names = new Set([...described.variables, ...described.closure, "__bridge"]);
      const scope = new Proxy(Object.create(null), {
        has: (_, name) => names.has(name),
        get: (_, name) => (typeof name === "symbol" ? undefined : name === "__bridge" ? this : this.variable(described.file, name)),
        set: (_, name, value) => Boolean(this.built.set(`$variable${described.file} ${String(name)}`, value)),
      });
      this.built.set(`$own${number}`, makerOf(described)(scope, { element }, (/** @type {string} */ name) => (name.endsWith("jsx-runtime") ? JSX : this.module(name))).call(this.receiver));
    }
    return this.built.get(`$own${number}`);
  }

  /** Answers an import inside a function. @param {string} name */
  module(name) {
    return this.build(INVENTED, name);
  }

  /** @param {string} name */
  async load(name) {
    return this.module(name);
  }

  /** A function that no recording shows, as one that only a branch without tests calls. @param {string} name @param {string} owner @param {number} file */
  findOwn(name, owner, file) {
    const found = [...FUNCTIONS.values()].find((it) => it.name === name && it.owner === owner && it.file === file && it.isPlain);
    return found && this.own(found.number);
  }

  /** @param {number} file @param {string} name */
  variable(file, name) {
    if (this.built.has(`$variable${file} ${name}`)) return this.built.get(`$variable${file} ${name}`);
    const owner = [`$closure${file}`, `$scope${file}`].find((it) => this.recorded(it, name) !== undefined);
    if (owner) return this.field(owner, name, name);
    if (purity.GLOBALS.includes(name)) return globals[name];
    return this.findOwn(name, "", file) ?? (SETTINGS.changedVariables.includes(name) ? this.giveUp() : this.field(`$closure${file}`, name, name));
  }

  /** @param {any} handle */
  describe(handle) {
    return this.entries.get(handle) ?? { name: `<${handle.name}>` };
  }

  /** @param {any} target @param {PropertyKey} key */
  read(target, key) {
    const name = this.named.get(target);
    if (name && this.world[name]?.hasKeys && typeof key === "string" && !(key in target)) this.notePlace(name, key, MISSING);
    return target[key];
  }

  /** What a stand-in has under a key. @param {Json} entry @param {PropertyKey} key */
  member({ name, has, isInvented }, key) {
    const [text, written] = [keyName(key), this.writes.get(name)?.get(keyName(key))];
    if (written) return written[1];
    // A loop over its indices must see what `for … of` does.
    if (isInvented && /^(length|\d+)$/.test(text)) return this.items(this.built.get(name))[text];
    const { owner, file } = FUNCTIONS.get(this.number);
    const own = isInvented && name === "this" && this.findOwn(text.replace("$$", "#"), owner, file);
    const isAbsent = has && WORDS.has(text) && !has.includes(text) && !text.startsWith("$$");
    return own || this.field(name, text, `${name}.${text}`, isAbsent ? MISSING : INVENTED);
  }

  /** @param {any} target @param {PropertyKey} key */
  peek(target, key) {
    const entry = this.describe(target);
    return this.recorded(entry.name, keyName(key)) === undefined ? undefined : this.member(entry, key);
  }

  /** @param {any} handle */
  items(handle) {
    const { name } = this.describe(handle);
    return this.field(name, "$items", `${name}.$items`, { kind: "list", items: [INVENTED, INVENTED] });
  }

  /** @param {any} handle */
  settle(handle) {
    const entry = this.describe(handle);
    if (handle instanceof Promise || !entry.isPromise) return handle;
    return Promise.resolve().then(() => this.settled(entry.name));
  }

  /** The list or the promise that an invented object is used as, if it is. Then a callback runs as a loop's body would.
   * @param {any} invented @param {string} key @param {any[]} given */
  asBuiltIn(invented, key, given) {
    const takesCallback = CALLING_BACK.has(key) && typeof given[0] === "function";
    // A module's `path.join` is no list's.
    const isJoin = key === "join" && given.length <= 1 && typeof (given[0] ?? "") === "string";
    if (!takesCallback && !isJoin) return undefined;
    return key in Promise.prototype ? this.build({ later: INVENTED }, this.describe(invented).name) : this.items(invented);
  }

  /** The key of the answer: that of the same call, or else that of another call of the same function. @param {Json} call */
  findAnswer({ key, callee, kind, use }) {
    const keys = Object.keys(this.world.$answers?.fields ?? {}).filter((it) => /#\d+$/.test(it));
    const same = keys.filter((it) => it.startsWith(key.replace(/\d+$/, "")));
    // A question that got the same answer each time is varied as one.
    const answers = new Set(same.map((it) => JSON.stringify(this.world.$answers.fields[it])));
    if (kind !== "command" && answers.size === 1) return same[0];
    if (same.length) return same.includes(key) ? key : same.at(-1);
    const others = keys.filter((it) => it.slice(0, it.lastIndexOf("(")) === callee);
    const found = others[Math.min(this.calls.filter((it) => it.callee === callee).length, others.length) - 1] ?? key;
    if (use !== DROPPED && !this.world.$answers?.fields[found]?.undefined) this.guesses[key] ??= this.calls.length;
    return found;
  }

  /** @param {Json} call @param {unknown} _perform @param {unknown} _callee @param {any[]} given */
  answer(call, _perform, _callee, given) {
    const key = (call.key = this.findAnswer(call));
    const invented = call.use === DROPPED ? { undefined: true } : call.use ? { later: INVENTED } : INVENTED;
    const recorded = this.recorded("$answers", key);
    const spelled = recorded === undefined ? invented : recorded;
    this.notePlace("$answers", key, spelled);
    let failure = spelled?.throws && this.error(spelled.throws, key);
    given.forEach((callback, index) => {
      const calls = this.recorded("$answers", `${key}$${index}`);
      if (typeof callback !== "function" || this.named.has(callback)) return;
      // As in `new Promise((resolve) => setTimeout(resolve))`.
      if (/^set(Timeout|Immediate)$/.test(call.callee) && purity.isNative(callback)) queueMicrotask(callback);
      for (const taken of calls ? this.build(calls, `${key}$${index}`) : []) {
        // By custom, a callback gets an error as its first argument.
        const takesError = spelled?.throws?.caught && taken.length > 1 && !taken[0];
        callback(...(takesError ? [failure] : taken));
        failure = takesError ? undefined : failure;
      }
    });
    if (failure) throw failure;
    return spelled?.throws ? undefined : this.build(spelled, key);
  }

  async start() {
    const { inputs, usesThis } = FUNCTIONS.get(this.number);
    const names = Object.keys(this.world.$inputs?.fields ?? Object.fromEntries([...(usesThis ? ["this"] : []), ...inputs].map((it) => [it])));
    this.receiver = names.includes("this") ? this.field("$inputs", "this", "this") : undefined;
    const given = names.filter((name) => name !== "this").map((name) => this.field("$inputs", name, name));
    for (const name of names) this.inputs[name] = this.show(this.field("$inputs", name, name));
    const result = Reflect.apply(this.own(this.number), this.receiver, given);
    if (!this.named.has(result) && /Generator/.test(Object.prototype.toString.call(result))) {
      for await (const _ of result) if (this.steps++ > STEPS) break;
      return [];
    }
    this.noteAwait(result);
    return [result instanceof Promise ? await result : result];
  }

  async run() {
    /** @type {Json} */
    let outcome;
    this.start().then(
      ([value]) => (outcome = { returns: this.show(value, true) }),
      (error) => (outcome = this.root ? this.failure(error) : { crashes: String(error) }),
    );
    // By then every promise has settled that ever will.
    await new Promise(setImmediate);
    if (!outcome || this.isInconclusive) return null;
    return { ...this.report(outcome, this.root?.captured ?? {}), places: [...this.places.values()], guesses: this.guesses };
  }
}

async function main() {
  // A stack or a full path would show where each version is.
  Error.stackTraceLimit = 0;
  process.chdir("/");
  process.on("unhandledRejection", () => {});
  process.on("uncaughtException", () => {});
  /** @type {Json} */
  let seed;
  for await (const line of readline.createInterface({ input: fs.createReadStream("", { fd: 3 }) })) {
    const request = JSON.parse(line);
    seed = request.seed ?? seed;
    const reply = await new Replay(seed.function, seed.world, request.changes).run().catch(() => null);
    fs.writeFileSync(4, `${JSON.stringify(reply)}\n`);
  }
}

main();
