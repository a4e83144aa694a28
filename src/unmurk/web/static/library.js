// The list of files, kept in step with the server, with the browser's storage and so with other tabs.

/** @import { Options } from "./config.js" */
/** @import { Result, Saved } from "./item.js" */

import { Item } from "./item.js";
import { ask, call, connection, sleep } from "./server.js";
import * as storage from "./storage.js";

/** @typedef {{file: File, path: string}} Arrival */

const FILE = "file.";
const TICK_MS = 500;
const IDLE_TICKS = 6;
const STATUS_MS = 10_000;

/** Fires "list" when files come or go, and "change" when the open file, or anything about it, does. */
export class Library extends EventTarget {
  /** @type {Item[]} */
  items = [];
  /** @type {Item | undefined} */
  current;
  /** @type {Options} */
  output = {};
  /** @type {WeakMap<Item, Saved>} */
  #stored = new WeakMap();
  #isReading = false; // What is read is not written back, since it might land on a newer entry of the other tab.

  /** Bring back the last visit's list, and follow the server from now on. */
  async start() {
    storage.expire();
    this.#readAll();
    storage.watch((name) => {
      this.#read(name);
      this.#listChanged();
    });
    addEventListener("pageshow", ({ persisted }) => persisted && this.#readAll());
    connection.addEventListener("change", () => connection.problem || this.refresh());
    for (let tick = 0; ; tick++) {
      const hurries = this.items.some((item) => item.isBusy || item.source.is === "checking");
      if (hurries || tick % IDLE_TICKS === 0) await this.refresh();
      await sleep(TICK_MS);
    }
  }

  /** @param {string} key */
  find(key) {
    return this.items.find((item) => item.saved.key === key);
  }

  /** @param {Item | undefined} item */
  open(item) {
    this.current = item;
    storage.store("open", item?.saved.key ?? null, sessionStorage);
    this.dispatchEvent(new Event("change"));
  }

  /**
   * The file so many places from the open one.
   * @param {number} step
   */
  neighbour(step) {
    return this.current && this.items[this.items.indexOf(this.current) + step];
  }

  /**
   * A file that the list knows, but has lost the bytes of, takes its old place and settings.
   * @param {Arrival[]} arrivals
   */
  add(arrivals) {
    const lost = this.items.filter(({ source }) => source.is === "missing" || source.is === "refused");
    let order = Math.max(Date.now(), this.items.at(-1)?.saved.order ?? 0);
    const added = arrivals.map(({ file, path }) => {
      const twins = lost.filter((item) => item.name === file.name && item.saved.size === file.size);
      const known = twins.find((item) => item.saved.path === path) ?? twins[0];
      if (known) lost.splice(lost.indexOf(known), 1);
      const key = crypto.getRandomValues(new Uint32Array(2)).join("-");
      const item = known ?? this.#include({ key, order: ++order, path, size: file.size, settings: {} });
      item.send(file);
      return item;
    });
    this.current = added[0] ?? this.current;
    this.#listChanged();
    return added;
  }

  /** @param {Item[]} items */
  remove(items) {
    const ids = uploadIds(items);
    this.#exclude(items);
    for (const item of items) storage.store(FILE + item.saved.key, null);
    this.#listChanged();
    // Nothing is lost if this fails: the server removes what it no longer hears of.
    if (ids.length) call("POST", "uploads/remove", ids).catch(() => {});
  }

  /**
   * Undo `remove`.
   * @param {Item[]} items
   */
  putBack(items) {
    for (const item of items) {
      this.items.push(item);
      this.#stored.delete(item);
      item.setOutput(this.output);
      item.send();
    }
    this.current = items[0];
    this.#listChanged();
  }

  /** @param {Options} output */
  setOutput(output) {
    storage.store("output", output);
    this.#read("output");
  }

  /** @param {Item[]} items */
  async cancel(items) {
    await call("POST", "uploads/cancel", uploadIds(items));
    await this.refresh();
  }

  /** Ask the server what it has. That also tells it to keep these files. */
  async refresh() {
    const asked = this.items.map((item) => ({ item, source: item.source, id: item.upload?.id ?? "" }));
    if (!asked.length) return;
    const ids = [...uploadIds(this.items), ...new Set(this.items.flatMap(({ settings }) => settings.like ?? []))];
    /** @type {Record<string, Result[]> | null} */
    const held = await ask("POST", "uploads/status", ids, { timeout: STATUS_MS }).catch(() => null);
    if (held) for (const { item, source, id } of asked) item.report(source, held[id]);
  }

  #readAll() {
    const known = this.items.map((item) => FILE + item.saved.key);
    for (const name of ["output", ...new Set([...storage.names(), ...known])]) this.#read(name);
    this.current = this.find(storage.load("open", sessionStorage));
    this.#listChanged();
  }

  /** @param {string} name */
  #read(name) {
    const entry = storage.load(name);
    if (name === "output") {
      this.output = entry ?? {};
      for (const item of this.items) item.setOutput(this.output);
    } else if (name.startsWith(FILE)) {
      const item = this.find(name.slice(FILE.length));
      this.#isReading = true;
      if (entry) (item ?? this.#include(entry)).adopt(entry);
      else if (item) this.#exclude([item]);
      this.#isReading = false;
    }
  }

  /** @param {Saved} saved */
  #include(saved) {
    const item = new Item(saved, this.output);
    this.items.push(item);
    item.addEventListener("change", () => {
      if (this.#stored.get(item) !== item.saved && this.items.includes(item)) {
        if (!this.#isReading) storage.store(FILE + saved.key, item.saved);
        this.#stored.set(item, item.saved);
      }
      if (item === this.current) this.dispatchEvent(new Event("change"));
    });
    return item;
  }

  /** @param {Item[]} items */
  #exclude(items) {
    if (this.current && items.includes(this.current)) this.current = this.neighbour(1) ?? this.neighbour(-1);
    this.items = this.items.filter((item) => !items.includes(item));
    for (const item of items) item.withdraw();
  }

  #listChanged() {
    this.items.sort((one, other) => one.saved.order - other.saved.order);
    this.dispatchEvent(new Event("list"));
    this.open(this.current && this.items.includes(this.current) ? this.current : this.items[0]);
  }
}

/** @param {Item[]} items */
const uploadIds = (items) => items.flatMap((item) => item.upload?.id ?? []);
