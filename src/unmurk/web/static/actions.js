// What can be done next with a file, in each of its states. Its row and the bar under the picture offer the same.

/** @import { Item } from "./item.js" */
/** @import { Library } from "./library.js" */

import { pickFiles } from "./intake.js";
import { attempt } from "./messages.js";
import { play } from "./player.js";

/**
 * @param {Item} item
 * @param {Library} library
 * @returns {Record<string, () => void>}
 */
export function actionsFor(item, library) {
  const { state } = item;
  if (state.is === "missing") return { "Add again": pickFiles };
  if (state.is === "refused") return { "Try again": () => item.send() };
  const restore = () => attempt(`restore ${item.name}`, () => item.restore());
  const cancel = () => attempt(`cancel ${item.name}`, () => library.cancel([item]));
  if (state.is === "failed") return { "Try again": restore };
  if (!item.upload?.clip) return {};
  switch (state.is) {
    case "working":
      return { Cancel: cancel };
    case "ready":
      return { Play: () => play(item, state.result) };
    case "outdated":
      return { "Restore again": restore, ...(item.isBusy && { Cancel: cancel }) };
    case "unrestored":
    case "cancelled":
      return { Restore: restore };
    default:
      return {};
  }
}
