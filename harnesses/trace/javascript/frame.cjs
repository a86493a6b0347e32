// What the probes in one running function call. Each hands its value on unchanged.
"use strict";
const { CALLS, attempt } = require("./episode.cjs");
const { isObject } = require("./purity.cjs");

/** @typedef {import("./episode.cjs").Episode} Episode */
/** @typedef {Record<string, () => unknown>} Variables */

class Frame {
  /** @param {Episode} [episode] */
  constructor(episode, isRoot = false) {
    this.episode = episode;
    this.isRoot = isRoot;
    /** @type {unknown} */
    this.result = undefined;
    /** @type {{error: unknown} | undefined} */
    this.thrown = undefined;
    /** Its variables that inner functions use. @type {Variables} */
    this.captured = {};
    /** What is to be done when it ends. @type {(() => void)[]} */
    this.endings = [];
  }

  live() {
    const { episode } = this;
    return episode && !episode.hasEnded && !episode.isCut ? episode : undefined;
  }

  /** Notes at the end what has become of the variables outside it that it assigns. @param {string[]} names @param {Variables} variables */
  watch(names, variables) {
    for (const name of names) {
      const before = attempt(variables[name])?.value;
      this.endings.push(() => this.live()?.assign("", name, before, attempt(variables[name])?.value));
    }
  }

  leave() {
    this.endings.forEach((ending) => ending());
  }

  /** @param {Variables} variables */
  captures(variables) {
    this.captured = variables;
  }

  /** @param {number} mark */
  hit(mark) {
    this.live()?.marks.add(mark);
  }

  /** @template T @param {number} mark @param {T} value */
  test(mark, value) {
    this.live()?.marks.add(value ? mark + 1 : mark);
    return value;
  }

  /** Stands before one dot or one pair of brackets. @param {any} target */
  on(target) {
    const episode = this.live();
    if (!episode || !isObject(target) || !(episode.data.has(target) || episode.isHandle(target))) return target;
    return new Proxy(Object.create(null), {
      get: (_, key) => episode.read(target, key),
      set(_, key, value) {
        episode.noteWrite(target, key, value);
        return Reflect.set(target, key, value) || !Object.isFrozen(target);
      },
      deleteProperty(_, key) {
        episode.noteWrite(target, key, undefined);
        return Reflect.deleteProperty(target, key);
      },
    });
  }

  /** Stands before the dot of a method that is called. @param {any} receiver @param {number} use */
  method(receiver, use) {
    const episode = this.live();
    if (!episode || receiver === null || receiver === undefined) return receiver;
    const get = (/** @type {unknown} */ _, /** @type {PropertyKey} */ key) => {
      const callee = episode.data.has(receiver) || episode.isHandle(receiver) ? episode.read(receiver, key) : receiver[key];
      if (!this.canCall(callee)) return callee;
      return (/** @type {any[]} */ ...given) =>
        this.live() ? episode.call(callee, receiver, String(key), given, use) : Reflect.apply(callee, receiver, given);
    };
    return new Proxy(Object.create(null), { get });
  }

  /** @param {unknown} callee @returns {boolean} */
  canCall(callee) {
    return typeof callee === "function";
  }

  /** @param {any} callee @param {number} use */
  function(callee, use) {
    const episode = this.live();
    if (!episode || !this.canCall(callee)) return callee;
    return (/** @type {any[]} */ ...given) => (this.live() ? episode.call(callee, undefined, "", given, use) : callee(...given));
  }

  /** Stands after `new`. @param {any} maker */
  maker(maker) {
    const episode = this.live();
    if (!episode || !this.canCall(maker)) return maker;
    return function (/** @type {any[]} */ ...given) {
      return episode.construct(maker, given);
    };
  }

  /** Stands before the call of a `#private` method, which no proxy can make. @template T @param {T} receiver */
  inside(receiver) {
    return receiver;
  }

  /** @param {any} iterable */
  each(iterable) {
    return this.live()?.each(iterable) ?? iterable;
  }

  /** @param {any} value */
  wait(value) {
    const episode = this.live();
    if (!episode || !episode.isHandle(value)) return value;
    const awaited = episode.settle(value);
    episode.noteAwait(value);
    return awaited;
  }

  /** @template T @param {T} value */
  returns(value) {
    this.result = value;
    return value;
  }

  /** For an `async` function, which waits for what it returns. @template T @param {T} value */
  resolves(value) {
    this.live()?.noteAwait(value);
    return this.returns(value);
  }

  /** @param {unknown} error */
  throws(error) {
    this.thrown = { error };
    return error;
  }

  /** @template T @param {T} value */
  yields(value) {
    const episode = this.live();
    if (episode && this.isRoot && episode.yielded.length < CALLS) episode.yielded.push(episode.show(value));
    return value;
  }

  /** What `yield*` passes on cannot be seen. @template T @param {T} iterable */
  relays(iterable) {
    if (this.episode && this.isRoot) this.episode.isCut = true;
    return iterable;
  }
}

module.exports = { Frame };
