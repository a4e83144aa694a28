// Keeps the viewer's two pictures up to date with the open file, its options and the zoom.
//
// A change is answered at once with a draft, which skips the removal of noise. When the changes stop, the download's
// own pixels follow: reduced to the screen, or when zoomed in, at full size. Drafts never wait for finished previews,
// and only one of each is asked for at a time, so none pile up.

/** @import { Options } from "./config.js" */
/** @import { Item, Preview, Upload } from "./item.js" */
/** @import { Patience } from "./server.js" */
/** @import { Layer, Viewer } from "./viewer.js" */

import { same } from "./config.js";
import { connection, reasonFor } from "./server.js";

/**
 * @typedef {object} Shown What a layer holds.
 * @property {Options} options
 * @property {Preview | null} preview None if it failed.
 * @property {number} side Of the finished preview, or 0 for a draft.
 * @property {string} fault Why there is nothing better.
 */

const DRAFT_SIDE = 1024;
const SIDE_STEP = 128; // So that resizing the window seldom asks again.
const SETTLE_MS = 250;
const DRAFT_MS = 60_000;
const ORIGINAL = { strength: 0 };

/** Fires "change" when what the viewer holds has changed. */
export class Previews extends EventTarget {
  #viewer;
  /** @type {Item | undefined} */
  #item;
  /** @type {Upload | null} */
  #upload = null;
  /** @type {Partial<Record<Layer, Shown>>} */
  #shown = {};
  #drafting = false;
  /** @type {AbortController | null} */
  #finishing = null;
  /** @type {number | undefined} */
  #settling;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    super();
    this.#viewer = viewer;
    viewer.addEventListener("zoom", () => this.#update());
    connection.addEventListener("change", () => connection.problem || this.retry());
  }

  /** The latest preview of the result. It may be for settings of a moment ago: see `isStale`. */
  get after() {
    return this.#shown.after?.preview ?? null;
  }

  get isBlank() {
    return !(this.#shown.before?.preview && this.after);
  }

  get isStale() {
    return Boolean(this.#outdated);
  }

  get isDraft() {
    return this.#shown.after?.side === 0;
  }

  get isBusy() {
    return Boolean(this.#outdated ?? this.#unfinished);
  }

  get fault() {
    return (!this.isStale && (this.#shown.after?.fault || this.#shown.before?.fault)) || "";
  }

  /**
   * Show this item as it is now.
   * @param {Item | undefined} item
   */
  follow(item) {
    const upload = item?.upload ?? null;
    if (upload?.id !== this.#upload?.id) {
      this.#shown = {};
      if (upload) this.#viewer.open(upload);
    }
    this.#item = item;
    this.#upload = upload;
    this.#update();
  }

  retry() {
    for (const [layer] of this.#layers) if (this.#shown[layer]?.fault) delete this.#shown[layer];
    this.#update();
  }

  /** @returns {[Layer, Options][]} */
  get #layers() {
    if (!this.#item || !this.#upload) return [];
    return [
      ["after", this.#item.previewOptions],
      ["before", ORIGINAL],
    ];
  }

  get #sides() {
    const { full, fitted, shown } = this.#viewer.sides;
    const screenful = Math.min(Math.max(Math.ceil(fitted / SIDE_STEP), 1) * SIDE_STEP, full);
    return { draft: Math.min(screenful, DRAFT_SIDE), finished: shown > screenful ? full : screenful };
  }

  get #outdated() {
    return this.#layers.find(([layer, options]) => !this.#shown[layer] || !same(this.#shown[layer].options, options));
  }

  get #unfinished() {
    return this.#layers.find(([layer]) => {
      const shown = this.#shown[layer];
      return shown && !shown.fault && shown.side < this.#sides.finished;
    });
  }

  #update() {
    const outdated = this.#outdated;
    if (outdated) {
      this.#finishing?.abort(); // It would take the cores that drafts need.
      clearTimeout(this.#settling);
      this.#settling = undefined;
      if (!this.#drafting) this.#draft(...outdated);
    } else if (this.#unfinished && !this.#finishing) {
      this.#settling ??= setTimeout(() => this.#finish(), SETTLE_MS);
    }
    this.dispatchEvent(new Event("change"));
  }

  /**
   * @param {Layer} layer
   * @param {Options} options
   */
  async #draft(layer, options) {
    const [shown, side] = [this.#shown, this.#sides.draft];
    this.#drafting = true;
    const loaded = await this.#load(`previews/draft?side=${side}`, options, { timeout: DRAFT_MS });
    this.#drafting = false;
    if (shown === this.#shown) this.#show(layer, { ...loaded, options, side: options.strength === 0 ? side : 0 });
    this.#update();
  }

  async #finish() {
    this.#settling = undefined;
    const [layer, options] = this.#unfinished ?? [];
    const draft = layer && this.#shown[layer];
    if (!draft || !options) return;
    const side = this.#sides.finished;
    this.#finishing = new AbortController();
    const { signal } = this.#finishing;
    const { preview, fault } = await this.#load(`previews/finished?side=${side}`, options, { signal });
    this.#finishing = null;
    if (!signal.aborted && draft === this.#shown[layer])
      this.#show(layer, preview ? { options, preview, side, fault } : { ...draft, fault });
    this.#update();
  }

  /**
   * @param {string} route
   * @param {Options} options
   * @param {Patience} patience
   */
  async #load(route, options, patience) {
    try {
      return { preview: (await this.#item?.preview(route, options, patience)) ?? null, fault: "" };
    } catch (error) {
      return { preview: null, fault: reasonFor(error) };
    }
  }

  /**
   * @param {Layer} layer
   * @param {Shown} shown
   */
  #show(layer, shown) {
    this.#shown[layer] = shown;
    this.#viewer.show(layer, shown.preview?.image ?? new Image());
  }
}
