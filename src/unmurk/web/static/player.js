// Plays a restored clip. If the browser lacks its codec, the server makes a copy in one that it has.

/** @import { Item, Job, Result } from "./item.js" */

import { $, write } from "./dom.js";
import { isBusy } from "./item.js";
import { ask, reasonFor, sleep } from "./server.js";
import { progress } from "./wording.js";

const POLL_MS = 400;

const dialog = $("#player", HTMLDialogElement);
const video = $("video", HTMLVideoElement, dialog);
const caption = $("p", HTMLElement, dialog);

/**
 * @param {Item} item
 * @param {Result} result
 */
export async function play(item, result) {
  const path = `uploads/${item.upload?.id}/results/${result.number}`;
  const closing = new AbortController();
  const { signal } = closing;
  /** @param {string} text */
  const say = (text) => signal.aborted || write(caption, text);
  dialog.onclose = () => {
    closing.abort();
    video.removeAttribute("src");
    video.load();
  };
  say("Loading…");
  dialog.showModal();
  try {
    if (await shows(path, signal)) return say(item.name);
    const copy = `${path}?codec=${video.canPlayType('video/mp4; codecs="avc1.640028"') ? "h264" : "vp9"}`;
    /** @type {Job} */
    let job = await ask("POST", copy, undefined, { signal });
    while (isBusy(job)) {
      say(`Making a copy that this browser can play: ${progress(job)}`);
      await sleep(POLL_MS);
      job = await ask("POST", copy, undefined, { signal });
    }
    if (job.state !== "finished") throw new Error(job.detail ?? "the copy was cancelled");
    if (!(await shows(copy, signal))) throw new Error("it does not play here; download it instead");
    say(`${item.name}, as a copy for this browser. The download keeps its own format`);
  } catch (error) {
    say(`Could not play ${item.name}: ${reasonFor(error)}`);
  }
}

/**
 * Load a clip, and show it if it has a picture. A browser that lacks only the video's codec plays the sound alone.
 * @param {string} address
 * @param {AbortSignal} signal
 */
async function shows(address, signal) {
  video.hidden = true;
  video.src = address;
  await new Promise((settle) => {
    video.onloadeddata = video.onerror = settle;
  });
  signal.throwIfAborted();
  video.hidden = Boolean(video.error) || !video.videoWidth;
  if (video.hidden) video.pause();
  return !video.hidden;
}
