// Messages above the picture. Each lasts as long as it is true, or until it has been read.

import { $, showButtons, stamp, write } from "./dom.js";
import { reasonFor } from "./server.js";

const FLASH_MS = 6000;

export class Message {
  #element = stamp("#message");
  /** @type {number | undefined} */
  #timer;

  /**
   * @param {string} text
   * @param {{isFault?: boolean, actions?: Record<string, () => void>}} manner
   */
  show(text, { isFault = false, actions = { Dismiss: () => this.close() } } = {}) {
    const element = this.#element;
    clearTimeout(this.#timer);
    element.classList.toggle("fault", isFault);
    write($("p", HTMLElement, element), text);
    showButtons($(".actions", HTMLElement, element), actions);
    if (!element.isConnected) $("#messages").append(element);
  }

  /** @param {string} text */
  flash(text) {
    this.show(text);
    this.#timer = setTimeout(() => this.close(), FLASH_MS);
  }

  close() {
    this.#element.remove();
  }
}

/** What came of the user's latest action. The next action closes it. */
export const outcome = new Message();

/**
 * Run an action of the user's, and say so if it fails.
 * @param {string} what As in "Could not ...".
 * @param {() => Promise<unknown>} action
 */
export async function attempt(what, action) {
  outcome.close();
  try {
    await action();
  } catch (error) {
    outcome.show(`Could not ${what}: ${reasonFor(error)}`, { isFault: true });
  }
}
