// The list of files, with their thumbnails.

/** @import { Editor } from "./editor.js" */
/** @import { Item } from "./item.js" */
/** @import { Library } from "./library.js" */

import { actionsFor } from "./actions.js";
import { $, showButtons, stamp, write } from "./dom.js";
import { isBusy } from "./item.js";
import { connection, queue, sleep } from "./server.js";
import { counted, isFaulty, status } from "./wording.js";

const SETTLE_MS = 400; // Thumbnails wait for a slider to rest.
const thumbnails = queue(1);

class Row {
  element = stamp("#row");
  #item;
  #library;
  #isInView = false;
  #isLoading = false;
  #pictured = ""; // What the thumbnail was made for.
  #observer;
  #listening = new AbortController();

  /**
   * @param {Item} item
   * @param {Library} library
   * @param {Editor} editor
   */
  constructor(item, library, editor) {
    this.#item = item;
    this.#library = library;
    Object.assign(this.#part(".name"), { textContent: item.name, title: item.saved.path });
    this.#part(".remove").ariaLabel = `Remove ${item.name}`;
    this.#part(".open").onclick = () => library.open(item);
    this.#part(".remove").onclick = () => {
      editor.remove([item]);
      $(library.current ? "#files [aria-current=true]" : "#welcome .pick").focus({ preventScroll: true });
    };
    this.#observer = new IntersectionObserver((entries) => {
      this.#isInView = Boolean(entries.at(-1)?.isIntersecting);
      this.#updateThumbnail();
    });
    this.#observer.observe(this.element);
    for (const each of [item, connection]) {
      each.addEventListener("change", () => this.#render(), { signal: this.#listening.signal });
    }
    this.#render();
  }

  /** @param {boolean} isOpen */
  mark(isOpen) {
    this.#part(".open").setAttribute("aria-current", String(isOpen));
    if (isOpen) this.element.scrollIntoView({ block: "nearest" });
  }

  remove() {
    this.#listening.abort();
    this.#observer.disconnect();
    this.element.remove();
  }

  /** @param {string} selector */
  #part(selector) {
    return $(selector, HTMLElement, this.element);
  }

  #render() {
    const item = this.#item;
    const { state } = item;
    const job = "result" in state && item.upload?.clip && isBusy(state.result) ? state.result : null;
    const bar = $("progress", HTMLProgressElement, this.element);
    this.element.dataset.state = state.is;
    if (this.element.classList.contains("failed") !== isFaulty(item)) {
      this.element.classList.toggle("failed");
      queueMicrotask(showCounts);
    }
    write(this.#part(".status"), status(item));
    bar.hidden = !job;
    if (job?.total) bar.value = job.done / job.total;
    else bar.removeAttribute("value");
    showButtons(this.#part(".actions"), actionsFor(item, this.#library));
    this.#updateThumbnail();
  }

  get #wanted() {
    return this.#item.upload && this.#isInView ? JSON.stringify([this.#item.upload.id, this.#item.settings]) : "";
  }

  async #updateThumbnail() {
    if (this.#isLoading || [this.#pictured, ""].includes(this.#wanted)) return;
    this.#isLoading = true;
    for (let before = ""; this.#pictured && before !== this.#wanted; await sleep(SETTLE_MS)) before = this.#wanted;
    await thumbnails(async () => {
      const wanted = this.#wanted;
      if (!wanted) return;
      // Without a new picture the old one goes, since it would show other settings. The viewer gives the reason.
      const preview = await this.#item.preview("thumbnail", this.#item.settings).catch(() => null);
      this.#part(".thumbnail").replaceChildren(preview ? Object.assign(preview.image, { alt: "" }) : "");
      this.#pictured = wanted;
    });
    this.#isLoading = false;
    this.#updateThumbnail();
  }
}

/**
 * @param {Library} library
 * @param {Editor} editor
 */
export function setUpRows(library, editor) {
  /** @type {Map<Item, Row>} */
  const rows = new Map();
  /** @type {Row | undefined} */
  let marked;

  library.addEventListener("list", () => {
    const list = $("#files");
    const present = new Set(library.items);
    for (const [item, row] of rows) if (!present.has(item) && rows.delete(item)) row.remove();
    let next = list.firstElementChild;
    for (const item of library.items) {
      const row = rows.get(item) ?? new Row(item, library, editor);
      rows.set(item, row);
      if (row.element === next) next = next.nextElementSibling;
      else list.insertBefore(row.element, next);
    }
    showCounts();
  });
  library.addEventListener("change", () => {
    const row = library.current && rows.get(library.current);
    if (row === marked) return;
    marked?.mark(false);
    row?.mark(true);
    marked = row;
  });
  $("#remove-all").onclick = () => editor.remove(library.items);
}

/** On a narrow screen the list is behind its tab, which must then tell of its faults. */
function showCounts() {
  const faults = document.querySelectorAll("#files .failed").length;
  for (const count of document.querySelectorAll(".count")) write(count, counted($("#files").children.length, "file"));
  for (const count of document.querySelectorAll(".faults")) write(count, faults ? counted(faults, "problem") : "");
}
