// One call of a changed function: its inputs, the calls that leave the region, its writes and its outcome.
// `trace.cjs` fills in where answers come from while the tests run, and `replay.cjs` where they come from later.
"use strict";
const { types } = require("node:util");
const purity = require("./purity.cjs");

const { isObject, library } = purity;
const UNKNOWN = { $unknown: true };
const [USED, DROPPED, AWAITED] = [0, 1, 2];
const CALLS = 300;
const SHOWN_VALUES = 400;
const SHOWN_TEXT = 2000;
const CALLING_BACK = new Set("map filter forEach some every find findIndex flatMap reduce sort then catch finally".split(" "));

/** @typedef {any} Json */

/** @param {string} text */
function digest(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(16);
}

/** For `JSON.stringify`, so that the order of keys makes no difference. @param {string} _ @param {any} value */
const inOrder = (_, value) =>
  isObject(value) && !Array.isArray(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** Without halves of surrogate pairs, which JSON readers refuse. @param {string} text */
const wellFormed = (text) => text.replace(/\p{Surrogate}/gu, "\uFFFD");

/** @param {PropertyKey} key */
const keyName = (key) => (typeof key === "symbol" ? `@${key.description}` : wellFormed(String(key)));

/** Its enumerable fields that can be read without running code. @param {any} value @returns {[string, any][]} */
function dataFields(value) {
  return Object.keys(value).slice(0, SHOWN_VALUES).map((key) => [key, Object.getOwnPropertyDescriptor(value, key)?.value]);
}

/** @param {any} container @returns {any[]} */
function contentsOf(container) {
  if (types.isMap(container)) return [...container].flat();
  return Array.isArray(container) || types.isSet(container) ? [...container] : dataFields(container).flat();
}

class Episode {
  /** @param {number} number */
  constructor(number) {
    this.number = number;
    this.hasEnded = false;
    this.isCut = false;
    /** @type {Json} */
    this.inputs = {};
    /** @type {Json[]} */
    this.calls = [];
    /** @type {Set<number>} */
    this.marks = new Set();
    /** @type {Json[]} */
    this.yielded = [];
    /** The name of each object that came from outside. @type {Map<any, string>} */
    this.named = new Map();
    /** Those among them that are data. @type {Set<any>} */
    this.data = new Set();
    /** The dates that came from outside. They are spelled by value, but a caller can change one. @type {Set<any>} */
    this.givenDates = new Set();
    /** What each container held before the region first used it. @type {Map<any, any[]>} */
    this.touched = new Map();
    /** By the name of an object and a key, what was there before, and what is now. @type {Map<string, Map<string, [any, any]>>} */
    this.writes = new Map();
    /** @type {Map<string, number>} */
    this.counts = new Map();
    /** @type {Map<any, [any, any, any[]]>} */
    this.bound = new Map();
    /** The errors that the region has made, and the containers of its own that it has handed out. @type {Set<any>} */
    this.made = new Set();
    /** @type {Set<any>} */
    this.awaited = new Set();
    this.hasEscapedClosure = false;
  }

  /** @param {any} _target @param {PropertyKey} _key @returns {any} */
  read(_target, _key) {}

  /** What a field holds, if that can be known without running code. @param {any} _target @param {PropertyKey} _key @returns {any} */
  peek(_target, _key) {}

  /** What the world says of an object that is no data, such as its `name`. @param {any} _handle @returns {Json} */
  describe(_handle) {}

  /** @param {Json} _call @param {() => any} _perform @param {any} _callee @param {any[]} _given @returns {any} */
  answer(_call, _perform, _callee, _given) {}

  /** @param {any} _handle @returns {any} */
  items(_handle) {}

  /** What to await in the place of an object that may have a `then`. @param {any} _handle @returns {any} */
  settle(_handle) {}

  /** @param {any} callee @param {any} receiver @param {any[]} given */
  callIn(callee, receiver, given) {
    return Reflect.apply(callee, receiver, given);
  }

  /** Whether the region knows it only by what it reads of it, and by how it answers. @param {unknown} value */
  isHandle(value) {
    if (!isObject(value) || this.data.has(value) || library.has(value)) return false;
    if (this.named.has(value)) return true;
    return !purity.containerKind(value) && purity.ownNumber(value) === undefined && !purity.isNative(value);
  }

  /** @param {unknown} value @returns {Json} */
  show(value, withIdentity = false) {
    let budget = SHOWN_VALUES;
    /** @param {any} value @param {number} depth @returns {Json} */
    const show = (value, depth) => {
      if (budget-- < 0 || depth > 8) return UNKNOWN;
      if (typeof value === "string") {
        return wellFormed(value.length > SHOWN_TEXT ? `${value.slice(0, SHOWN_TEXT)} ${digest(value)}` : value);
      }
      if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value;
      if (typeof value === "symbol") return { $code: `Symbol(${value.description})` };
      if (!isObject(value)) return { $code: typeof value === "bigint" ? `${value}n` : String(value) };
      const all = (/** @type {[string, any][]} */ pairs, deeper = 1) =>
        Object.fromEntries(pairs.map(([key, it]) => [wellFormed(key), show(it, depth + deeper)]));
      if (this.isHandle(value)) {
        const { name } = this.describe(value);
        const writes = [...(this.writes.get(name) ?? [])];
        return writes.length ? { $is: name, $set: all(writes.map(([key, [, now]]) => [key, now]), 4) } : { $is: name };
      }
      const kind = purity.containerKind(value);
      if (kind) {
        if (!this.data.has(value)) this.made.add(value);
        // React's elements also hold where they were made.
        const fields = kind === "dict" ? dataFields(value).filter(([key]) => !value.$$typeof || key[0] !== "_") : [];
        const items = kind === "dict" ? [] : [...value].slice(0, SHOWN_VALUES).map((it) => show(it, depth + 1));
        const shown = kind === "dict" ? all(fields) : kind === "list" ? items : { $kind: kind, $items: items };
        return withIdentity && this.data.has(value) ? { $is: this.named.get(value), $value: shown } : shown;
      }
      if (library.has(value)) return { $code: library.get(value) };
      if (typeof value === "function") {
        this.hasEscapedClosure = true;
        return { $code: "function" };
      }
      if (types.isNativeError(value)) {
        return { $type: value.name, message: show(value.message, depth), ...all(dataFields(value), 4) };
      }
      const type = purity.classesOf(value)[0];
      if (types.isDate(value)) {
        const shown = { $code: `new Date(${Number(value)})` };
        return withIdentity && this.givenDates.has(value) ? { $is: "the given date", $value: shown } : shown;
      }
      if (types.isUint8Array(value)) return { $code: `${type} ${show(Buffer.from(value).toString("latin1"), depth)}` };
      return types.isRegExp(value) || type?.startsWith("URL") ? { $code: show(String(value), depth) } : UNKNOWN;
    };
    return show(value, 0);
  }

  /** @param {any} container */
  touch(container) {
    if (this.data.has(container) && !this.touched.has(container)) this.touched.set(container, contentsOf(container));
  }

  /** Notes a write that is about to be made. @param {any} target @param {PropertyKey} key @param {unknown} value */
  noteWrite(target, key, value) {
    if (this.isHandle(target)) this.assign(this.describe(target).name, keyName(key), this.peek(target, key), value);
    this.touch(target);
  }

  /** @param {string} name @param {string} key @param {unknown} before @param {unknown} now */
  assign(name, key, before, now) {
    const writes = this.writes.get(name) ?? new Map();
    this.writes.set(name, writes.set(key, [writes.has(key) ? writes.get(key)[0] : before, now]));
  }

  /** Adds a call. Its key is the place of its answer in the world. @param {string} callee @param {string} kind @param {any[]} given */
  note(callee, kind, given) {
    const shown = this.show(given.slice(0, given.findLastIndex((it) => it !== undefined) + 1));
    const start = `${callee}(${digest(JSON.stringify(shown, inOrder))})`;
    this.counts.set(start, (this.counts.get(start) ?? 0) + 1);
    /** @type {Json} */
    const call = { callee, kind, arguments: shown, key: `${start}#${this.counts.get(start)}` };
    this.isCut ||= this.calls.length >= CALLS;
    this.calls.push(call);
    return call;
  }

  /** Notes that the region waits for a promise from outside, or hands it on. @param {unknown} value */
  noteAwait(value) {
    if (!this.isHandle(value) || !this.describe(value).isPromise || this.awaited.has(value)) return;
    this.awaited.add(value);
    this.note("await", "command", [value]);
  }

  /** @param {any} callee @param {any} receiver @param {string} key @param {any[]} given @param {number} use
   * @param {number} [shown] How many of the arguments count. @returns {any} */
  call(callee, receiver, key, given, use, shown) {
    const bound = this.bound.get(callee);
    if (bound) return this.call(bound[0], bound[1], "", [...bound[2], ...given], use);
    if (purity.ownNumber(callee) !== undefined && !this.named.has(callee)) return this.callIn(callee, receiver, given);
    const isPromise = types.isPromise(receiver) && CALLING_BACK.has(key);
    if (isPromise) this.noteAwait(receiver);
    const isOfLibrary = key !== "" && !this.isHandle(receiver) && purity.containerKind(Object(receiver)) !== "dict";
    if (isPromise || !this.isHandle(callee) || (isOfLibrary && !this.named.has(callee))) {
      return this.callLibrary(callee, receiver, key, given, use);
    }
    const described = this.describe(callee);
    const label = described.isMethod && this.isHandle(receiver) ? `${this.describe(receiver).name}.${key}` : described.name;
    const kind = purity.LOOKING.test(label) ? "read" : use !== USED || described.acts ? "command" : "query";
    const call = this.note(label, kind, given.slice(0, shown));
    Object.assign(call, { use, mayFail: kind !== "read" && !/(console|log|logger)\.\w+$/i.test(label) });
    return this.answer(call, () => Reflect.apply(callee, receiver, given), callee, given);
  }

  /** @param {any} callee @param {any} receiver @param {string} key @param {any[]} given @param {number} use @returns {any} */
  callLibrary(callee, receiver, key, given, use) {
    if (typeof receiver === "function" && !library.has(receiver)) {
      if (key === "call") return this.call(receiver, given[0], "", given.slice(1), use);
      if (key === "apply") return this.call(receiver, given[0], "", Array.from(given[1] ?? []), use);
    }
    const label = key ? `${library.get(receiver)}.${key}` : (library.get(callee) ?? "");
    if (purity.LOOKING.test(label)) {
      return this.answer(this.note(label, "read", []), () => Reflect.apply(callee, receiver, given), callee, given);
    }
    if (label.startsWith("Promise.")) given.flat().forEach((it) => this.noteAwait(it));
    if (label === "Object.assign") {
      for (const fields of given.slice(1).filter((it) => isObject(it) && !this.isHandle(it))) {
        dataFields(fields).forEach(([field, value]) => this.noteWrite(given[0], field, value));
      }
    }
    this.touch(receiver);
    const passed = CALLING_BACK.has(key) ? given.map((it) => this.callback(it, key)) : given;
    const result = Reflect.apply(callee, receiver, label === "Array.from" ? [this.each(given[0]), ...given.slice(1)] : passed);
    if (key === "bind" && typeof receiver === "function") this.bound.set(result, [receiver, given[0], given.slice(1)]);
    if (label.endsWith("Error")) this.made.add(result);
    return result;
  }

  /** `items.forEach(send)` calls `send` as a loop would. @param {any} callee @param {string} key */
  callback(callee, key) {
    if (typeof callee !== "function" || library.has(callee)) return callee;
    const count = this.isHandle(callee) ? this.describe(callee).length || 1 : undefined;
    return (/** @type {any[]} */ ...given) => {
      if (this.hasEnded) return callee(...given);
      const result = this.call(callee, undefined, "", given, key === "forEach" ? DROPPED : USED, count);
      if (key === "then" || key === "catch") this.noteAwait(result);
      return result;
    };
  }

  /** @param {any} maker @param {any[]} given */
  construct(maker, given) {
    const perform = () => Reflect.construct(maker, given);
    if (this.isHandle(maker)) {
      return this.answer(this.note(`new ${this.describe(maker).name}`, "query", given), perform, maker, given);
    }
    if (library.get(maker) === "Date" && given.length === 0) return this.answer(this.note("Date", "read", []), perform, maker, given);
    const result = perform();
    if (types.isNativeError(result)) this.made.add(result);
    return result;
  }

  /** @param {any} value */
  each(value) {
    return this.isHandle(value) ? this.items(value) : value;
  }

  /** An error that the engine threw by itself has a message that depends on how the code is spelled. @param {any} error */
  failure(error) {
    const isCrash = types.isNativeError(error) && /^(Type|Reference|Range)Error$/.test(error.name);
    return isCrash && !this.made.has(error) && !this.named.has(error) ? { crashes: error.name } : { throws: this.show(error) };
  }

  afterwards() {
    /** @type {Json} */
    const changed = {};
    for (const [name, writes] of this.writes) {
      for (const [key, [before, now]] of writes) {
        if (!Object.is(before, now)) changed[name ? `${name}.${key}` : key] = this.show(now, true);
      }
    }
    for (const [container, before] of this.touched) {
      const now = contentsOf(container);
      const isSame = now.length === before.length && now.every((it, at) => Object.is(it, before[at]));
      if (!isSame) changed[String(this.named.get(container))] = this.show(container);
    }
    return changed;
  }

  /** @param {Json} outcome @param {Record<string, () => unknown>} captures */
  report(outcome, captures) {
    const afterwards = this.afterwards();
    /** @type {Json} */
    const captured = {};
    for (const [name, get] of this.hasEscapedClosure ? Object.entries(captures) : []) {
      attempt(() => (captured[name] = this.show(get())));
    }
    const generated = this.yielded.length && "returns" in outcome && { returns: { $type: "generator", items: this.yielded } };
    const { number, inputs, isCut } = this;
    return { function: number, inputs, outcome: generated || outcome, afterwards, captured, calls: this.calls.slice(0, CALLS), marks: [...this.marks], isCut };
  }
}

/** Reads a variable that may not be set yet. @param {() => unknown} get */
function attempt(get) {
  try {
    return { value: get() };
  } catch {
    return undefined;
  }
}

module.exports = { Episode, USED, DROPPED, AWAITED, CALLING_BACK, CALLS, attempt, dataFields, digest, keyName, wellFormed };
