// The histogram of the preview, and how much of it is clipped at either end.

import { $, write } from "./dom.js";

const SAMPLED_SIDE = 192;
const BINS = 64;
const COLOURS = ["#e5484d", "#30c26c", "#3e7bfa"];
// A preview is a JPEG, so a clipped level may come out one off.
const [BLACK, WHITE] = [1, 254];
const NOTABLE_SHARE = 0.001;

const canvas = $("#histogram canvas", HTMLCanvasElement);
const sampler = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
/** @type {HTMLImageElement | undefined} */
let shown;

/** @param {HTMLImageElement | undefined} image */
export function showHistogram(image) {
  if (image === shown) return;
  shown = image;
  // After the frame that shows the picture, which must not wait for this.
  requestAnimationFrame(() => setTimeout(() => image === shown && draw(image)));
}

/** @param {HTMLImageElement | undefined} image */
function draw(image) {
  const { channels, black, white } = measure(image);
  const context = canvas.getContext("2d");
  if (!context) return;
  const { width, height } = canvas;
  // The ends are left out of the scale, since a spike of clipped pixels would flatten the rest.
  const most = Math.max(1, ...channels.flatMap((counts) => counts.slice(1, -1)));
  context.clearRect(0, 0, width, height);
  context.globalCompositeOperation = "lighter";
  channels.forEach((counts, channel) => {
    context.beginPath();
    context.moveTo(0, height);
    for (const [bin, count] of counts.entries()) {
      context.lineTo((width * bin) / (BINS - 1), height * (1 - 0.75 * Math.sqrt(count / most)));
    }
    context.lineTo(width, height);
    context.fillStyle = `${COLOURS[channel]}88`;
    context.fill();
  });
  mark($("#clipped-black"), black, "black");
  mark($("#clipped-white"), white, "clipped");
}

/**
 * @param {HTMLElement} element
 * @param {number} share
 * @param {string} word
 */
function mark(element, share, word) {
  element.classList.toggle("lit", share >= NOTABLE_SHARE);
  write(element, share >= NOTABLE_SHARE ? `${(100 * share).toFixed(1)}% ${word}` : "");
}

/**
 * A pixel is black when all its channels are, and clipped when any is.
 * @param {HTMLImageElement | undefined} image
 */
function measure(image) {
  /** @type {number[][]} */
  const channels = COLOURS.map(() => Array(BINS).fill(0));
  if (!image || !sampler) return { channels, black: 0, white: 0 };
  sampler.canvas.width = sampler.canvas.height = SAMPLED_SIDE;
  sampler.imageSmoothingEnabled = false; // Averaging would hide small highlights.
  sampler.drawImage(image, 0, 0, SAMPLED_SIDE, SAMPLED_SIDE);
  const { data } = sampler.getImageData(0, 0, SAMPLED_SIDE, SAMPLED_SIDE);
  let [count, black, white] = [0, 0, 0];
  for (let at = 0; at < data.length; at += 4) {
    if (!data[at + 3]) continue;
    const brightest = Math.max(data[at], data[at + 1], data[at + 2]);
    count++;
    if (brightest <= BLACK) black++;
    if (brightest >= WHITE) white++;
    for (let channel = 0; channel < 3; channel++) channels[channel][(data[at + channel] * BINS) >> 8]++;
  }
  return { channels, black: black / (count || 1), white: white / (count || 1) };
}
