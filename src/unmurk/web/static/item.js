// One file: its settings, where its bytes are, and its results. All that the page shows of it follows from `state`.

/** @import { Options } from "./config.js" */
/** @import { Patience } from "./server.js" */

import { config, previewOptions, resultOptions, same } from "./config.js";
import { ask, call, isGone, queue, Refusal, reasonFor } from "./server.js";

/** @typedef {{id: string, width: number, height: number, clip: boolean, task: string}} Upload */
/**
 * @typedef {object} Job How far the server is with one result.
 * @property {"queued" | "running" | "finished" | "failed" | "cancelled"} state
 * @property {number} done
 * @property {number} total
 * @property {number | null} seconds_left
 * @property {string[]} notes
 * @property {string | null} detail
 */
/** @typedef {Job & {number: number, options: Options}} Result */
/**
 * @typedef {{is: "sending"}
 *   | {is: "checking", upload: Upload}
 *   | {is: "held", upload: Upload, results: Result[]}
 *   | {is: "missing"}
 *   | {is: "refused", reason: string}} Source
 * "Checking" is an upload from an earlier visit. "Missing" is one that neither the server nor the page has any more.
 */
/**
 * @typedef {Exclude<Source, {is: "held"}>
 *   | {is: "unrestored" | "cancelled"}
 *   | {is: "working" | "ready" | "failed" | "outdated", result: Result}} State
 * Only an "outdated" result is for other settings than the present ones.
 */
/**
 * @typedef {object} Saved What outlives the page.
 * @property {string} key
 * @property {number} order
 * @property {string} path Its name, after the folders that it was dropped in.
 * @property {number} size
 * @property {Options} settings
 * @property {Upload} [upload]
 * @property {string} [refusal]
 * @property {string} [match] The value of `like` that matches a file to this one, once that has been asked for.
 */
/** @typedef {{image: HTMLImageElement, amounts: Record<string, number>}} Preview */

// A browser opens six connections to a server, and previews need some.
const uploads = queue(2);
/** @type {Promise<unknown>} */
let matchesSent = Promise.resolve();

/** Resolves once no photo that others are matched to is on its way to the server. */
export const matchesAreSent = () => matchesSent;

/** @param {Job} job */
export const isBusy = ({ state }) => state === "queued" || state === "running";

/** Fires "change" whenever there is something new to show. */
export class Item extends EventTarget {
  /** @type {Source} */
  #source = { is: "missing" };
  /** @type {File | null} */
  #file = null;
  #saved;
  #output;
  /** @type {Promise<unknown>} */
  #sending = Promise.resolve();
  #abort = new AbortController();

  /**
   * @param {Saved} saved
   * @param {Options} output
   */
  constructor(saved, output) {
    super();
    this.#saved = saved;
    this.#output = output;
    this.adopt(saved);
  }

  get saved() {
    return this.#saved;
  }

  get name() {
    return this.#saved.path.replace(/.*\//s, "");
  }

  get settings() {
    return this.#saved.settings;
  }

  get source() {
    return this.#source;
  }

  /** The upload, as long as the server may have it. */
  get upload() {
    return "upload" in this.#source ? this.#source.upload : null;
  }

  get options() {
    return resultOptions(this.settings, this.#output, Boolean(this.#saved.upload?.clip));
  }

  get previewOptions() {
    return previewOptions(this.settings, this.#output);
  }

  get isBusy() {
    return this.#source.is === "held" && this.#source.results.some(isBusy);
  }

  /** @returns {State} */
  get state() {
    if (this.#source.is !== "held") return this.#source;
    const { results, upload } = this.#source;
    const options = this.options;
    const result = results.find((each) => same(each.options, options));
    if (result?.state === "finished") return { is: "ready", result };
    if (result?.state === "failed") return { is: "failed", result };
    if (result && isBusy(result)) return { is: "working", result };
    if (!upload.clip) return { is: "unrestored" };
    if (results.at(-1)?.state === "cancelled") return { is: "cancelled" };
    const earlier = results.findLast((each) => isBusy(each) || each.state === "finished");
    return earlier ? { is: "outdated", result: earlier } : { is: "unrestored" };
  }

  /** Resolves once the file is no longer on its way to the server. */
  get sent() {
    return this.#sending;
  }

  /** @param {Options} settings */
  setSettings(settings) {
    this.#saved = { ...this.#saved, settings };
    this.#changed();
  }

  /** @param {Options} output */
  setOutput(output) {
    this.#output = output;
    this.#changed();
  }

  /**
   * Take over what an earlier visit, or another tab, has saved.
   * @param {Saved} saved
   */
  adopt(saved) {
    const isSame = this.#source.is === "held" && saved.upload?.id === this.#source.upload.id;
    if (isSame || this.#file) {
      this.#saved = { ...this.#saved, match: saved.match };
      this.setSettings(saved.settings);
      return;
    }
    this.#saved = saved;
    if (saved.refusal) this.#become({ is: "refused", reason: saved.refusal });
    else this.#become(saved.upload ? { is: "checking", upload: saved.upload } : { is: "missing" });
  }

  /**
   * Upload this file, or again the one that the page holds. A clip starts by itself, unless it was cancelled.
   * @param {File | null} file
   */
  send(file = this.#file) {
    const starts = this.state.is !== "cancelled";
    this.#file = file;
    this.#abort = new AbortController();
    const { signal } = this.#abort;
    if (file) {
      // If either of these fails, the row or the viewer says what to do.
      const uploaded = uploads(() => this.#upload(file, signal));
      this.#sending = uploaded.then(() => (starts && this.upload?.clip ? this.restore() : undefined)).catch(() => {});
      if (this.#saved.match) matchesSent = Promise.allSettled([matchesSent, uploaded.then(() => this.match())]);
    }
    this.#become({ is: file ? "sending" : "missing" });
  }

  /**
   * Take the server's word, unless there has been news since it was asked.
   * @param {Source} asked
   * @param {Result[] | undefined} results None if the server no longer has the file.
   */
  report(asked, results) {
    if (asked !== this.#source || !("upload" in asked)) return;
    if (!results) this.send();
    else if (asked.is === "checking" || JSON.stringify(results) !== JSON.stringify(asked.results)) {
      this.#become({ is: "held", upload: asked.upload, results });
    }
  }

  /** Have the server make the result for the present options. */
  async restore() {
    const upload = this.upload;
    const results = JSON.parse(await (await this.#post("results", this.options)).body.text());
    if (upload && upload === this.upload) this.#become({ is: "held", upload, results });
  }

  /**
   * @param {string} route
   * @param {Options} options
   * @param {Patience} [patience]
   * @returns {Promise<Preview>}
   */
  async preview(route, options, patience) {
    const { body, headers } = await this.#post(route, options, patience);
    const image = Object.assign(new Image(), { src: URL.createObjectURL(body) });
    await image.decode().finally(() => URL.revokeObjectURL(image.src));
    return { image, amounts: JSON.parse(headers.get("Unmurk-Amounts") ?? "{}") };
  }

  /** Have the server measure this file. Resolves to the value of `like` that gives others its treatment. */
  async match() {
    /** @type {string} */
    const match = JSON.parse(await (await this.#post("match", {})).body.text());
    this.#saved = { ...this.#saved, match };
    this.#changed();
    return match;
  }

  /** Stop sending, and forget the upload. `send` brings it back. */
  withdraw() {
    this.#abort.abort();
    this.#become({ is: "missing" });
  }

  /**
   * @param {File} file
   * @param {AbortSignal} signal
   */
  async #upload(file, signal) {
    try {
      signal.throwIfAborted();
      await checkSendable(file);
      const form = new FormData();
      form.append("file", file);
      /** @type {Upload} */
      const upload = await ask("POST", "uploads", form, { signal });
      signal.throwIfAborted();
      this.#saved = { ...this.#saved, upload, refusal: undefined };
      this.#become({ is: "held", upload, results: [] });
    } catch (error) {
      if (signal.aborted) return;
      this.#saved = { ...this.#saved, refusal: reasonFor(error) };
      this.#become({ is: "refused", reason: reasonFor(error) });
    }
  }

  /**
   * @param {string} route
   * @param {Options} options
   * @param {Patience} [patience]
   */
  async #post(route, options, patience) {
    if (options.like) await matchesSent;
    const upload = this.upload;
    if (!upload) throw new Refusal("the server no longer has this file", 404);
    try {
      return await call("POST", `uploads/${upload.id}/${route}`, options, patience);
    } catch (error) {
      if (isGone(error) && upload === this.upload) this.send();
      throw error;
    }
  }

  /** @param {Source} source */
  #become(source) {
    this.#source = source;
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * To `fetch`, either of these faults would look like a broken connection.
 * @param {File} file
 */
async function checkSendable(file) {
  if (file.size > config.uploadBytes) {
    throw new Refusal(`the file is too large: the limit is ${config.uploadBytes / 1e6} MB`);
  }
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Refusal("the file has been moved or changed since it was added; add it again");
    });
}
