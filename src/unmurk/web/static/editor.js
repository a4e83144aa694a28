// Every change that the user makes to the list or to settings, and its undoing.

/** @import { Options } from "./config.js" */
/** @import { Item } from "./item.js" */
/** @import { Library } from "./library.js" */

import { chosen, config, same } from "./config.js";

/** @typedef {() => Step} Step Makes a change, and returns the step that takes it back. */

const MOST_STEPS = 200;

/** Fires "change" after each step. */
export class Editor extends EventTarget {
  #library;
  /** @type {Step[]} */
  #undo = [];
  /** @type {Step[]} */
  #redo = [];
  /** @type {string | undefined} */
  #gesture;

  /** @param {Library} library */
  constructor(library) {
    super();
    this.#library = library;
  }

  get canUndo() {
    return this.#undo.length > 0;
  }

  get canRedo() {
    return this.#redo.length > 0;
  }

  /**
   * @param {Item[]} items
   * @param {Options} settings Their whole new settings.
   * @param {{output?: Options, gesture?: string}} more Changes of one gesture, such as a drag, are undone as one.
   */
  set(items, settings, { output, gesture } = {}) {
    const wanted = chosen(config.settings, settings);
    const newOutput = output && chosen(config.output, output);
    const changed = items.filter((item) => !same(item.settings, wanted));
    if (!changed.length && (!newOutput || same(newOutput, this.#library.output))) return;
    this.#take(this.#setting(new Map(changed.map((item) => [item, wanted])), newOutput), gesture);
  }

  endGesture() {
    this.#gesture = undefined;
  }

  /** @param {Item[]} items */
  remove(items) {
    this.#take(this.#removal([...items]));
  }

  undo() {
    this.#move(this.#undo, this.#redo);
  }

  redo() {
    this.#move(this.#redo, this.#undo);
  }

  /**
   * @param {Map<Item, Options>} settings
   * @param {Options | undefined} output
   * @returns {Step}
   */
  #setting(settings, output) {
    return () => {
      const library = this.#library;
      const items = [...settings.keys()];
      const back = this.#setting(new Map(items.map((item) => [item, item.settings])), output && library.output);
      for (const [item, each] of settings) item.setSettings(each);
      if (output) library.setOutput(output);
      return back;
    };
  }

  /**
   * @param {Item[]} items
   * @returns {Step}
   */
  #removal(items) {
    return () => {
      this.#library.remove(items);
      return () => {
        this.#library.putBack(items);
        return this.#removal(items);
      };
    };
  }

  /**
   * @param {Step} step
   * @param {string} [gesture]
   */
  #take(step, gesture) {
    const back = step();
    const shown = this.#library.current;
    if (!gesture || gesture !== this.#gesture)
      this.#undo = [...this.#undo, this.#showing(shown, back)].slice(-MOST_STEPS);
    this.#gesture = gesture;
    this.#redo = [];
    this.dispatchEvent(new Event("change"));
  }

  /**
   * The step, with the file that it was made on opened first, so that undoing it can be seen.
   * @param {Item | undefined} item
   * @param {Step} step
   * @returns {Step}
   */
  #showing(item, step) {
    return () => {
      if (item && this.#library.items.includes(item)) this.#library.open(item);
      return this.#showing(item, step());
    };
  }

  /**
   * @param {Step[]} from
   * @param {Step[]} to
   */
  #move(from, to) {
    const step = from.pop();
    if (step) to.push(step());
    this.endGesture();
    this.dispatchEvent(new Event("change"));
  }
}
