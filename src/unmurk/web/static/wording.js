// What the page says of a file.

/** @import { Item, Job } from "./item.js" */

import { config } from "./config.js";
import { isBusy } from "./item.js";
import { connection } from "./server.js";

/** @type {Record<string, string>} */
const FOUND = { dark: "Dark", haze: "Hazy", both: "Dark and hazy", noise: "Noisy", fine: "Looks fine" };
const MISSING = "the server no longer has this file; add it again, and its settings come back";

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string[]} names */
export function listed(names, most = 3) {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

/** @param {Item} item */
export function facts({ saved: { upload, size } }) {
  const bytes = size < 1e6 ? `${Math.ceil(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`;
  return upload ? `${upload.width} × ${upload.height}${upload.clip ? " video" : ""} · ${bytes}` : bytes;
}

/** @param {Item} item */
export const isFaulty = ({ state }) => ["missing", "refused", "failed"].includes(state.is);

/** @param {Item} item */
export function status(item) {
  const { state } = item;
  if (state.is === "refused") return sentence(state.reason);
  if (state.is === "missing") return sentence(MISSING);
  if (connection.problem) return "Waiting for the server";
  switch (state.is) {
    case "sending":
      return "Uploading…";
    case "checking":
      return "Loading…";
    case "cancelled":
      return "Cancelled";
    case "working":
      return sentence(progress(state.result));
    case "failed":
      return sentence(state.result.detail ?? "");
    case "outdated":
      return isBusy(state.result)
        ? `With earlier settings: ${progress(state.result)}`
        : "Restored with earlier settings, which Undo brings back";
    case "ready":
      return [treatment(item), "Ready", ...state.result.notes.map(sentence)].join(" · ");
    case "unrestored":
      return item.upload?.clip ? "Not restored yet" : treatment(item);
  }
}

/** @param {Job} job */
export function progress({ state, done, total, seconds_left: seconds }) {
  if (state === "queued") return "waiting for its turn";
  if (seconds === null) return "restoring…";
  const left = seconds > 90 ? `${Math.round(seconds / 60)} min` : `${Math.max(1, Math.round(seconds))} s`;
  return `${percent(Math.min(done / total, 1))} · ${left} left`;
}

/** @param {Item | undefined} item */
export function whyLeftOut(item) {
  if (!item) return "removed before it was uploaded";
  return item.source.is === "refused" ? item.source.reason : MISSING;
}

/** @param {Item} item */
function treatment({ upload, settings }) {
  const found = config.model ? `Model: ${config.model}` : (FOUND[upload?.task ?? ""] ?? "Auto");
  return Object.keys(settings).length ? `${found} · ${settings.like ? "Matched" : "Edited"}` : found;
}
