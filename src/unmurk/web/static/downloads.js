// Downloads. Each is a snapshot of its files' options, which the server works on by itself. It outlives a reload.

/** @import { Options } from "./config.js" */
/** @import { Item, Job } from "./item.js" */
/** @import { Library } from "./library.js" */

import { resultOptions } from "./config.js";
import { save } from "./dom.js";
import { isBusy, matchesAreSent } from "./item.js";
import { Message } from "./messages.js";
import { ask, call, isGone, reasonFor, sleep } from "./server.js";
import * as storage from "./storage.js";
import { listed, progress, whyLeftOut } from "./wording.js";

/**
 * @typedef {object} Snapshot
 * @property {{key: string, path: string, options: Options}[]} files
 * @property {boolean} asZip
 * @property {string[]} leftOut Names, each with its reason.
 * @property {string} [id] The server's, once it has the download.
 * @property {boolean} [offered] Whether the browser has been told to save it.
 */
/** @typedef {Job & {path: string}} Member */

const POLL_MS = 300;
const SAVE_MS = 3000;
const MOST_RESTARTS = 3;

export class Downloads {
  #library;
  /** @type {Set<Snapshot>} */
  #pending = new Set();

  /** @param {Library} library */
  constructor(library) {
    this.#library = library;
  }

  /** Go on with those that a reload interrupted. */
  resume() {
    for (const snapshot of storage.load("downloads", sessionStorage) ?? []) this.#run(snapshot);
  }

  /**
   * @param {Item[]} items
   * @param {boolean} asZip
   */
  start(items, asZip) {
    const cancelled = asZip ? items.filter((item) => item.state.is === "cancelled") : [];
    const wanted = items.filter((item) => !cancelled.includes(item));
    const files = wanted.map(({ saved: { key, path }, settings }) => ({
      key,
      path,
      options: { ...settings, ...this.#library.output },
    }));
    const isRepeat = [...this.#pending].some((other) => JSON.stringify(other.files) === JSON.stringify(files));
    if (!isRepeat) this.#run({ files, asZip, leftOut: cancelled.map(({ saved }) => `${saved.path} (cancelled)`) });
  }

  /** @param {Snapshot} snapshot */
  async #run(snapshot) {
    const message = new Message();
    const stop = new AbortController();
    const title = snapshot.asZip ? "the zip" : snapshot.files[0].path;
    const Cancel = () => {
      stop.abort();
      this.#forget(snapshot);
      message.close();
    };
    /** @type {(text: string, more?: Record<string, () => void>) => unknown} */
    const say = (text, more) => stop.signal.aborted || message.show(text, { actions: { ...more, Cancel } });
    this.#pending.add(snapshot);
    this.#store();
    say(`Preparing ${title}…`);
    try {
      if (snapshot.offered && (await isTaken(snapshot, stop.signal))) return message.close();
      const members = await this.#prepare(snapshot, (how) => say(`Preparing ${title}: ${how}`), stop.signal);
      stop.signal.throwIfAborted();
      const saved = members.filter(({ state }) => state === "finished").length;
      const failed = members.filter(({ state }) => state !== "finished");
      const leftOut = [...snapshot.leftOut, ...failed.map(({ path, detail }) => `${path} (${detail ?? "cancelled"})`)];
      if (saved) await this.#offer(snapshot, (Save) => say(`Ready to save: ${title}`, { Save }), stop.signal);
      else await this.#withdraw(snapshot);
      const count = saved ? `${saved} of ${saved + leftOut.length} files are in the zip` : "Nothing was downloaded";
      if (leftOut.length) message.show(`${count}. Left out: ${listed(leftOut, 20)}`, { isFault: true });
      else if (snapshot.asZip) message.flash(count);
      else message.close();
    } catch (error) {
      if (stop.signal.aborted) await this.#withdraw(snapshot);
      else message.show(`Could not download ${title}: ${reasonFor(error)}`, { isFault: true });
    } finally {
      this.#forget(snapshot);
    }
  }

  /**
   * Resolves once the browser has begun to save. Until then a reload or a dropped connection would lose the download.
   * @param {Snapshot} snapshot
   * @param {(again: () => void) => void} ifNotBegun
   * @param {AbortSignal} signal
   */
  async #offer(snapshot, ifNotBegun, signal) {
    const offer = () => save(`downloads/${snapshot.id}/file`);
    snapshot.offered = true;
    this.#store();
    offer();
    for (let waited = 0; !(await isTaken(snapshot, signal)); waited += POLL_MS) {
      if (waited >= SAVE_MS) ifNotBegun(offer);
      await sleep(POLL_MS);
    }
  }

  /**
   * Resolves once each file has a result or has failed. If the server loses the download, it is asked again.
   * @param {Snapshot} snapshot
   * @param {(how: string) => void} say
   * @param {AbortSignal} signal
   * @returns {Promise<Member[]>}
   */
  async #prepare(snapshot, say, signal) {
    for (let restarts = 0; ;) {
      try {
        if (!snapshot.id) await this.#submit(snapshot, signal);
        /** @type {{members: Member[]}} */
        const { members } = await ask("GET", `downloads/${snapshot.id}`, undefined, { signal });
        const busy = members.filter(isBusy);
        if (!busy.length) return members;
        const count = snapshot.asZip ? [`${members.length - busy.length} of ${members.length} ready`] : [];
        say([...count, ...(busy.length === 1 ? [progress(busy[0])] : [])].join(" · "));
        await sleep(POLL_MS);
      } catch (error) {
        if (!isGone(error) || restarts++ === MOST_RESTARTS) throw error;
        snapshot.id = undefined;
        await this.#library.refresh();
      }
    }
  }

  /**
   * @param {Snapshot} snapshot
   * @param {AbortSignal} signal
   */
  async #submit(snapshot, signal) {
    await Promise.all([matchesAreSent(), ...snapshot.files.map(({ key }) => this.#library.find(key)?.sent)]);
    signal.throwIfAborted();
    const files = snapshot.files.flatMap((file) => {
      const item = this.#library.find(file.key);
      if (!item?.upload) snapshot.leftOut.push(`${file.path} (${whyLeftOut(item)})`);
      if (!item?.upload) return [];
      // Only now is it known whether a file that was still on its way is a clip.
      return {
        path: file.path,
        id: item.upload.id,
        options: resultOptions(file.options, file.options, item.upload.clip),
      };
    });
    snapshot.files = snapshot.files.filter(({ key }) => this.#library.find(key)?.upload);
    snapshot.id = (await ask("POST", `downloads?as_zip=${snapshot.asZip}`, files)).id;
    this.#store();
    this.#library.refresh();
  }

  /**
   * Pictures are restored only for downloads, so their work stops too. A clip has its own Cancel.
   * @param {Snapshot} snapshot
   */
  async #withdraw({ id, files }) {
    if (!id) return;
    const needed = new Set([...this.#pending].flatMap((other) => other.files.map(({ key }) => key)));
    const items = files.flatMap(({ key }) => (needed.has(key) ? [] : (this.#library.find(key) ?? [])));
    const pictures = items.filter((item) => !item.upload?.clip);
    // If either fails, the work only runs to its end.
    await Promise.allSettled([call("DELETE", `downloads/${id}`), this.#library.cancel(pictures)]);
  }

  /** @param {Snapshot} snapshot */
  #forget(snapshot) {
    this.#pending.delete(snapshot);
    this.#store();
  }

  #store() {
    storage.store("downloads", [...this.#pending], sessionStorage);
  }
}

/**
 * The server forgets a download that it has sent whole.
 * @param {Snapshot} snapshot
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>}
 */
async function isTaken({ id }, signal) {
  try {
    return (await ask("GET", `downloads/${id}`, undefined, { signal })).taken;
  } catch (error) {
    if (isGone(error)) return true;
    throw error;
  }
}
