// The stage: zoom, pan and the divider. It fires "zoom" when the picture's size on screen changes.

import { $ } from "./dom.js";
import { percent } from "./wording.js";

/** @typedef {"before" | "after"} Layer */
/** @typedef {{x: number, y: number}} Point */

const MARGIN = 0.025; // Around a fitted picture, as a share of the stage.
const MOST_ZOOM = 4;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Viewer extends EventTarget {
  #stage = $("#stage");
  #divider = $("#divider");
  #picture = { width: 1, height: 1 };
  /** @type {number | null} */
  #zoom = null; // Screen pixels for each of the picture's, or null to fit.
  #centre = { x: 0.5, y: 0.5 }; // The point of the picture that is in the middle of the stage.
  #split = 0.5;
  #seen = { left: 0, width: 1 };
  /** @type {Map<number, Point & {splits: boolean}>} */
  #pointers = new Map();

  constructor() {
    super();
    const stage = this.#stage;
    new ResizeObserver(() => this.#zoomTo(this.#zoom)).observe(stage);
    stage.onpointerdown = (event) => this.#press(event);
    stage.onpointermove = (event) => this.#drag(event);
    stage.onlostpointercapture = (event) => this.#pointers.delete(event.pointerId);
    stage.ondblclick = (event) => this.toggleZoom(event);
    stage.onkeydown = (event) => this.#key(event);
    stage.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    $("#fit").onclick = () => this.#zoomTo(null);
    $("#actual").onclick = () => this.#zoomTo(1);
  }

  /** The picture's longer side in screen pixels, when it is fitted and as it is now. */
  get sides() {
    const side = Math.max(this.#picture.width, this.#picture.height);
    return { full: side, fitted: side * this.#fit, shown: side * this.#scale };
  }

  /** @param {{width: number, height: number}} picture */
  open(picture) {
    this.#split = 0.5;
    this.#picture = picture;
    this.#zoom = null;
    this.#draw();
  }

  /**
   * @param {Layer} layer
   * @param {HTMLImageElement} image
   */
  show(layer, image) {
    const old = $(`.${layer} img`, HTMLImageElement, this.#stage);
    if (old !== image) old.replaceWith(Object.assign(image, { alt: old.alt }));
  }

  /** @param {boolean} atOriginal */
  peek(atOriginal) {
    this.#stage.classList.toggle("peeking", atOriginal);
  }

  /** @param {Point} [anchor] */
  toggleZoom(anchor) {
    this.#zoomTo(this.#zoom === null ? 1 : null, anchor);
  }

  /**
   * @param {number} factor
   * @param {Point} [anchor]
   */
  zoomBy(factor, anchor) {
    const [least, most] = [Math.min(this.#fit, 1), Math.max(this.#fit, MOST_ZOOM)];
    const zoom = clamp(this.#scale * factor, least, most);
    this.#zoomTo(zoom === this.#fit ? null : zoom, anchor);
  }

  get #fit() {
    const { clientWidth, clientHeight } = this.#stage;
    const scale = Math.min(clientWidth / this.#picture.width, clientHeight / this.#picture.height);
    return Math.min(scale * (1 - 2 * MARGIN), 2) * devicePixelRatio;
  }

  get #scale() {
    return this.#zoom ?? this.#fit;
  }

  get #size() {
    const scale = this.#scale / devicePixelRatio;
    return { width: this.#picture.width * scale, height: this.#picture.height * scale };
  }

  /**
   * @param {number | null} zoom
   * @param {Point} [anchor] What is under this point of the screen stays there.
   */
  #zoomTo(zoom, anchor) {
    const box = this.#stage.getBoundingClientRect();
    const [x, y] = anchor ? [anchor.x - box.x - box.width / 2, anchor.y - box.y - box.height / 2] : [0, 0];
    if (!box.width) return;
    this.#pan(x, y);
    this.#zoom = zoom;
    this.#pan(-x, -y);
    this.#draw();
    this.dispatchEvent(new Event("zoom"));
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #pan(x, y) {
    this.#centre = { x: this.#centre.x + x / this.#size.width, y: this.#centre.y + y / this.#size.height };
  }

  #draw() {
    const { clientWidth, clientHeight, style, classList } = this.#stage;
    const { width, height } = this.#size;
    if (!clientWidth) return;
    /** @type {(centre: number, inView: number) => number} */
    const within = (centre, inView) => (inView >= 1 ? 0.5 : clamp(centre, inView / 2, 1 - inView / 2));
    this.#centre = { x: within(this.#centre.x, clientWidth / width), y: within(this.#centre.y, clientHeight / height) };
    const left = clientWidth / 2 - this.#centre.x * width;
    const top = clientHeight / 2 - this.#centre.y * height;
    this.#seen = { left: Math.max(left, 0), width: Math.min(width, clientWidth) };
    const split = this.#seen.left + this.#split * this.#seen.width;
    const lengths = { left, top, width, height, split, "seen-left": this.#seen.left, "seen-top": Math.max(top, 0) };
    for (const [name, length] of Object.entries(lengths)) style.setProperty(`--${name}`, `${length}px`);
    classList.toggle("zoomed", this.#scale > this.#fit);
    classList.toggle("magnified", this.#zoom !== null && this.#zoom >= 2);
    this.#divider.setAttribute("aria-valuenow", String(Math.round(100 * this.#split)));
    $("#zoom-level").textContent = percent(this.#scale);
    $("#fit").setAttribute("aria-pressed", String(this.#zoom === null));
    $("#actual").setAttribute("aria-pressed", String(this.#zoom === 1));
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button) return;
    this.#stage.setPointerCapture(event.pointerId);
    const splits = event.target === this.#divider || this.#scale <= this.#fit;
    this.#pointers.set(event.pointerId, { x: event.x, y: event.y, splits });
  }

  /** @param {PointerEvent} event */
  #drag(event) {
    const pointer = this.#pointers.get(event.pointerId);
    if (!pointer) return;
    const other = [...this.#pointers.values()].find((finger) => finger !== pointer);
    if (other) {
      /** @param {Point} finger */
      const apart = (finger) => Math.hypot(finger.x - other.x, finger.y - other.y) || 1;
      pointer.splits = other.splits = false;
      this.zoomBy(apart(event) / apart(pointer), other);
    } else if (pointer.splits) {
      const x = event.x - this.#stage.getBoundingClientRect().x;
      this.#split = clamp((x - this.#seen.left) / this.#seen.width, 0, 1);
    } else {
      this.#pan(pointer.x - event.x, pointer.y - event.y);
    }
    Object.assign(pointer, { x: event.x, y: event.y });
    this.#draw();
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    // A trackpad's pinch arrives as small turns with Ctrl held.
    this.zoomBy(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), event);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const [x, y] = ARROWS[event.key] ?? [0, 0];
    const end = event.target === this.#divider ? { Home: -1, End: 1 }[event.key] : 0;
    if (!x && !y && !end) return;
    event.preventDefault();
    if (event.target === this.#divider || this.#scale <= this.#fit) {
      this.#split = clamp(this.#split + (end ?? 0) + 0.05 * (x - y), 0, 1);
    } else {
      this.#pan(80 * x, 80 * y);
    }
    this.#draw();
  }
}
