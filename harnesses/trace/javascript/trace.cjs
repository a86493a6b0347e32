// Records episodes while the tests run, each with the part of the world that it has seen.
"use strict";
const { appendFileSync, readFileSync } = require("node:fs");
const { types } = require("node:util");
const { threadId } = require("node:worker_threads");
const { Episode, attempt, dataFields, keyName, wellFormed } = require("./episode.cjs");
const { Frame } = require("./frame.cjs");
const purity = require("./purity.cjs");

/** @typedef {any} Json */
/** @typedef {import("./frame.cjs").Variables} Variables */

const SETTINGS = JSON.parse(readFileSync(`${__dirname}/settings.json`, "utf8"));
/** @type {Map<number, Json>} */
const FUNCTIONS = new Map(SETTINGS.functions.map((/** @type {Json} */ it) => [it.number, it]));
const WORDS = new Set(SETTINGS.words);
/** How many objects are looked into ahead of their use, from one input or answer. */
const OBJECTS = 60;
const ITEMS = 300;
const KEYS = 80;
const TEXT = 20000;
const { then } = Promise.prototype;

/** The call that is being made, for a function with probes to join. @type {{episode: Recording, callee: any, call?: Json} | undefined} */
let openCall;
/** The episode that a `#private` method or a generator is about to join. @type {{episode: Recording, number?: number} | undefined} */
let expected;
/** @type {Map<string, number>} */
const counts = new Map();
/** By function, the bytes of its episodes. @type {Map<number, number>} */
const written = new Map();
let total = 0;

/** @type {WeakMap<object, [string, unknown][]>} */
const inheritances = new WeakMap();

/** The members that the region names, and that objects of this prototype have. @param {object | null} prototype @returns {[string, unknown][]} */
function inherited(prototype) {
  if (!prototype || types.isProxy(prototype) || !Object.getPrototypeOf(prototype) || prototype === Function.prototype) return [];
  if (!inheritances.has(prototype)) {
    const names = Object.getOwnPropertyNames(prototype).filter((key) => WORDS.has(key));
    /** @type {[string, unknown][]} */
    const own = names.map((key) => [key, Object.getOwnPropertyDescriptor(prototype, key)?.value]);
    inheritances.set(prototype, [...new Map([...inherited(Object.getPrototypeOf(prototype)), ...own])]);
  }
  return inheritances.get(prototype) ?? [];
}

/** Whether a plain object is a record, and no service or store of settings. @param {any} value */
function isRecord(value) {
  const descriptors = value === process.env ? [] : Object.values(Object.getOwnPropertyDescriptors(value));
  const isData = descriptors.every((it) => "value" in it && typeof it.value !== "function");
  return value !== process.env && isData && descriptors.length <= KEYS && !Object.getOwnPropertySymbols(value).length;
}

class Recording extends Episode {
  /** @param {number} number @param {string} test */
  constructor(number, test) {
    super(number);
    this.test = test;
    /** @type {Record<string, Json>} */
    this.world = Object.assign(Object.create(null), { $answers: { fields: {} } });
    this.budget = 0;
    /** By its number, the place for the calls of each function that was handed to outside code. @type {Map<number, string>} */
    this.handed = new Map();
  }

  /** Puts a value into the world, and returns how the world spells it. @param {unknown} value @param {string} path */
  keep(value, path) {
    this.budget = OBJECTS;
    return this.spell(value, path);
  }

  /** @param {any} value @param {string} path @returns {Json} */
  spell(value, path) {
    if (typeof value === "string") return value.length <= TEXT ? wellFormed(value) : { invented: true };
    if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (value === undefined) return { undefined: true };
    if (typeof value === "number") return { float: String(value) };
    if (typeof value === "symbol") return { native: ["Symbol", value.description] };
    if (typeof value === "bigint") return { native: ["BigInt", String(value)] };
    if (this.named.has(value)) return { ref: this.named.get(value) };
    if (purity.library.has(value)) return { library: purity.library.get(value) };
    if (purity.ownNumber(value) !== undefined) return { own: purity.ownNumber(value) };
    if (types.isDate(value)) {
      this.givenDates.add(value);
      return { native: ["Date", Number(value)] };
    }
    if (types.isRegExp(value)) return { native: ["RegExp", value.source, value.flags] };
    if (Buffer.isBuffer(value) && value.length <= TEXT) return { native: ["Buffer", value.toString("base64"), "base64"] };
    const kind = purity.containerKind(value);
    // What the region has made itself stays its own, also if it comes back inside an answer.
    if (kind && this.made.has(value)) return { invented: true };
    const isSmall = kind === "dict" ? isRecord(value) : kind && (value.length ?? value.size) <= ITEMS;
    return { ref: kind && isSmall && this.budget > -OBJECTS ? this.addContainer(value, kind, path) : this.addHandle(value, path) };
  }

  /** @param {unknown} value @param {string} path @param {Json} entry */
  register(value, path, entry) {
    let name = path;
    while (name in this.world) name += "'";
    this.named.set(value, name);
    this.world[name] = entry;
    this.budget--;
    return name;
  }

  /** @param {any} container @param {string} kind @param {string} path */
  addContainer(container, kind, path) {
    const entry = { kind, hasKeys: kind === "dict", fields: Object.create(null) };
    const name = this.register(container, path, entry);
    this.data.add(container);
    const pairs = kind === "dict" ? dataFields(container) : [...(kind === "Map" ? [...container].flat() : container)].entries();
    for (const [key, item] of pairs) {
      entry.fields[keyName(key)] = this.spell(item, kind === "dict" ? `${name}.${keyName(key)}` : `${name}[${key}]`);
    }
    return name;
  }

  /** @param {any} value @param {string} path */
  addHandle(value, path) {
    const [isFunction, isProxy] = [typeof value === "function", types.isProxy(value)];
    /** @type {Json} */
    const entry = { kind: isFunction ? "function" : "object", fields: Object.create(null), types: isProxy ? [] : purity.classesOf(value) };
    const name = (entry.name = this.register(value, path, entry));
    if (isProxy) return name;
    if (isFunction) {
      const [length, standsFor] = ["length", "name"].map((key) => Object.getOwnPropertyDescriptor(value, key)?.value);
      Object.assign(entry, { length, standsFor, acts: "mock" in value || "isSinonProxy" in value });
    }
    if (types.isPromise(value)) {
      entry.isPromise = true;
      then.call(value, (it) => this.learn(value, "$value", it), (error) => this.learn(value, "$error", error));
      return name;
    }
    if (this.budget <= 0 || Array.isArray(value) || ArrayBuffer.isView(value)) return name;
    const [keys, members] = [Object.getOwnPropertyNames(value), inherited(Object.getPrototypeOf(value))];
    // The members that it has. Any other that the region names is `undefined`.
    entry.has = [...keys, ...members.map(([key]) => key)].filter((key) => WORDS.has(key));
    const isSmall = purity.isPlain(value) && keys.length <= KEYS && value !== process.env;
    entry.keys = isSmall ? Object.keys(value) : [];
    for (const key of keys.filter((key) => (isSmall || WORDS.has(key)) && key !== "stack")) {
      const descriptor = /** @type {PropertyDescriptor | undefined} */ (attempt(() => Object.getOwnPropertyDescriptor(value, key))?.value);
      if (descriptor && "value" in descriptor) entry.fields[key] = this.spell(descriptor.value, `${name}.${key}`);
    }
    for (const [key, member] of members.filter(([key, it]) => !keys.includes(key) && purity.ownNumber(it) !== undefined)) {
      entry.fields[key] = this.spell(member, key);
    }
    return name;
  }

  /** @param {any} handle */
  describe(handle) {
    if (!this.named.has(handle)) {
      this.budget = OBJECTS;
      this.addHandle(handle, `<${(typeof handle === "function" && handle.name) || purity.classesOf(handle)[0]}>`);
    }
    return this.world[String(this.named.get(handle))];
  }

  /** @param {any} handle @param {string} key @param {unknown} value */
  learn(handle, key, value) {
    const entry = this.describe(handle);
    if (this.hasEnded || this.writes.get(entry.name)?.has(key)) return;
    const spelled = this.keep(value, `${entry.name}.${key}`);
    if (!(key in entry.fields)) entry.fields[key] = spelled;
  }

  /** @param {any} target @param {PropertyKey} key */
  read(target, key) {
    const value = target[key];
    if (this.data.has(target)) return value;
    const isMethod = typeof value === "function" && !types.isProxy(target) && !Object.hasOwn(target, key);
    const isUniversal = key in Function.prototype && (typeof target === "function" || key in Object.prototype) && purity.isNative(Object(value));
    if (isMethod && (isUniversal || types.isPromise(target))) return value;
    this.learn(target, keyName(key), value);
    if (isMethod && this.isHandle(value)) this.describe(value).isMethod = true;
    return value;
  }

  /** @param {any} target @param {PropertyKey} key */
  peek(target, key) {
    return types.isProxy(target) ? undefined : Object.getOwnPropertyDescriptor(target, key)?.value;
  }

  /** @param {any} handle */
  items(handle) {
    if (typeof handle[Symbol.iterator] !== "function") return handle;
    /** @type {[Json, Json]} */
    const [entry, fields] = [this.describe(handle), {}];
    this.world[`${entry.name}.$items`] ??= { kind: "list", fields };
    entry.fields.$items = { ref: `${entry.name}.$items` };
    const keep = (/** @type {unknown} */ item, /** @type {number} */ index) => this.keep(item, `${entry.name}[${index}]`);
    return (function* () {
      let index = 0;
      for (const item of handle) {
        if (index < ITEMS) fields[index] = keep(item, index++);
        yield item;
      }
    })();
  }

  /** A query builder starts its work when `then` is called, so that happens only once. @param {any} handle */
  settle(handle) {
    if (types.isPromise(handle) || typeof handle.then !== "function") return handle;
    this.describe(handle).isPromise = true;
    const noting = (/** @type {string} */ key, /** @type {Function} */ next) => (/** @type {unknown} */ value) => {
      this.learn(handle, key, value);
      return next(value);
    };
    // oxlint-disable-next-line no-thenable
    return { then: (/** @type {Function} */ done, /** @type {Function} */ fail) => handle.then(noting("$value", done), noting("$error", fail)) };
  }

  /** @param {any} callee @param {any} receiver @param {any[]} given */
  callIn(callee, receiver, given) {
    const result = this.perform(undefined, callee, () => Reflect.apply(callee, receiver, given));
    if (types.isGeneratorObject(result)) expected = { episode: this, number: purity.ownNumber(callee) };
    return result;
  }

  /** @param {Json} call @param {any} callee @param {() => any} perform */
  perform(call, callee, perform) {
    const outer = openCall;
    openCall = { episode: this, callee, call };
    try {
      return perform();
    } finally {
      openCall = outer;
    }
  }

  /** @param {Json} call @param {() => any} perform @param {any} callee @param {any[]} given */
  answer(call, perform, callee, given) {
    const answers = this.world.$answers.fields;
    given.forEach((it, index) => this.handed.set(purity.ownNumber(it) ?? -1, `${call.key}$${index}`));
    try {
      const result = this.perform(call, callee, perform);
      if (!call.isInside && !this.hasEnded) {
        answers[call.key] = this.keep(result, call.key);
        call.answer = this.show(result);
      }
      return result;
    } catch (error) {
      if (!call.isInside) answers[call.key] = { throws: this.keep(error, call.key) };
      call.answer = { $type: "error" };
      throw error;
    }
  }

  /** Outside code calls back a function that it was given. @param {number} number @param {any[]} given */
  noteCallback(number, given) {
    const key = this.handed.get(number);
    if (key === undefined) return;
    const { items } = (this.world.$answers.fields[key] ??= { kind: "list", items: [] });
    if (items.length < ITEMS) items.push(this.keep(given, `${key}[${items.length}]`));
  }

  /** @param {string} owner @param {string[]} names @param {Variables} variables @param {unknown} [receiver] */
  seeScope(owner, names, variables, receiver) {
    const { fields } = (this.world[owner] ??= { fields: Object.create(null) });
    for (const name of names.filter((name) => !(name in fields) && name in variables)) {
      const found = attempt(variables[name]);
      // Fake timers put another `Date` there.
      if (found && name === "Date" && found.value === globalThis.Date) purity.library.set(found.value, name);
      if (found && name.startsWith("#") && this.isHandle(receiver)) this.learn(receiver, name.replace("#", "$$$$"), found.value);
      else if (found) fields[name] = this.keep(found.value, name);
    }
  }

  /** @param {Json} record */
  write(record) {
    this.hasEnded = true;
    const line = JSON.stringify({ ...record, test: this.test, runtime: process.execPath, world: this.world });
    written.set(this.number, (written.get(this.number) ?? 0) + line.length);
    attempt(() => appendFileSync(`${__dirname}/episodes/${process.pid}-${threadId}`, `${line}\n`));
  }
}

class Traced extends Frame {
  /** @template T @param {T} receiver */
  inside(receiver) {
    const episode = this.live();
    expected = episode instanceof Recording ? { episode } : undefined;
    return receiver;
  }

  leave() {
    const { episode, result, thrown } = this;
    super.leave();
    if (!this.isRoot || !(episode instanceof Recording)) return;
    const finish = (/** @type {Json} */ outcome) => episode.write(episode.report(outcome, this.captured));
    const fail = (/** @type {unknown} */ error) => finish(episode.failure(error));
    const succeed = (/** @type {unknown} */ value) => finish({ returns: episode.show(value, true) });
    if (thrown) return fail(thrown.error);
    episode.noteAwait(result);
    if (types.isPromise(result)) then.call(result, succeed, fail);
    else succeed(result);
  }
}

function currentTest() {
  const { expect, __vitest_worker__: worker } = /** @type {any} */ (globalThis);
  /** @type {any} */
  const state = attempt(() => expect.getState())?.value;
  const file = String(worker?.filepath ?? state?.testPath ?? process.argv[1]);
  const name = worker?.current?.name ?? state?.currentTestName;
  return wellFormed(name ? `${file} > ${name}` : file);
}

/** The episode whose own code has called this function. @param {Json} described */
function caller({ number, name }) {
  if (expected && (expected.number === undefined ? name.startsWith("#") : expected.number === number)) {
    const { episode } = expected;
    expected = undefined;
    return episode;
  }
  if (!openCall) return undefined;
  const { episode, callee, call } = openCall;
  const isNamesake = call && (callee.name === `bound ${name}` || call.callee === name || call.callee.endsWith(`.${name}`));
  if (purity.ownNumber(callee) !== number && !(isNamesake && episode.calls.at(-1) === call)) return undefined;
  openCall = undefined;
  if (call) {
    // It has turned out to stay in the region, behind a wrapper.
    episode.calls.pop();
    call.isInside = true;
    episode.describe(callee).leadsTo = { own: number };
  }
  return episode;
}

/** @param {Json} described @param {unknown} receiver @param {any[]} given */
function begin(described, receiver, given) {
  if (!described.isCompared || total >= SETTINGS.episodes) return undefined;
  const test = currentTest();
  const count = (counts.get(`${described.number} ${test}`) ?? 0) + 1;
  counts.set(`${described.number} ${test}`, count);
  const ration = SETTINGS.rations.findLast((/** @type {number[]} */ [size]) => (written.get(described.number) ?? 0) > size);
  if (count > (ration?.[1] ?? SETTINGS.episodesOfATest)) return undefined;
  total++;
  const episode = new Recording(described.number, test);
  const length = Math.max(given.length, described.inputs.length);
  const values = Array.from({ length }, (_, at) => [described.inputs[at] ?? `argument${at + 1}`, given[at]]);
  if (receiver !== undefined) values.unshift(["this", receiver]);
  episode.world.$inputs = { fields: Object.fromEntries(values.map(([name, value]) => [name, episode.keep(value, name)])) };
  episode.inputs = Object.fromEntries(values.map(([name, value]) => [name, episode.show(value)]));
  return episode;
}

/** @param {number} number @param {Frame | undefined} outer @param {unknown} receiver @param {ArrayLike<any>} given @param {() => Variables} scope */
function enter(number, outer, receiver, given, scope) {
  const [described, around] = [FUNCTIONS.get(number), outer?.live()];
  const calling = caller(described);
  if (around instanceof Recording && (!calling || calling === around)) {
    if (!calling) around.noteCallback(number, Array.from(given));
    return new Traced(around);
  }
  const joined = calling?.hasEnded ? undefined : calling;
  const episode = joined ?? begin(described, receiver, Array.from(given));
  const frame = new Traced(episode, !joined);
  if (episode && !episode.isCut) {
    const variables = scope();
    episode.seeScope(`$closure${described.file}`, described.closure, variables, receiver);
    episode.seeScope(`$scope${described.file}`, described.variables, variables);
    frame.watch(described.assigned, variables);
  }
  return frame;
}

/** Records a module's variables, for the functions that no test runs. @param {number} file @param {Variables} variables */
function loaded(file, variables) {
  const episode = new Recording(-1, "");
  episode.seeScope(`$scope${file}`, Object.keys(variables), variables);
  episode.write({});
}

module.exports = { enter, loaded };
