// What the server offers, and the options that follow from a file's settings.

/** @typedef {string | number | boolean | null} Value */
/** @typedef {Record<string, Value>} Options Only what differs from the defaults, by the library's names. */
/** @typedef {{name: string, default: Value, help: string, choices: string[], limits: number[] | null}} Control */
/**
 * @typedef {object} Config
 * @property {Control[]} settings Those of each file.
 * @property {Control[]} output Those of all files at once.
 * @property {Record<string, string>} formats The names of the formats that pictures are written in, by suffix.
 * @property {string[]} suffixes Of all that can be read.
 * @property {string | null} model The model that the server applies to every file.
 * @property {number} presetVersion
 * @property {number} uploadBytes
 * @property {number} keptMinutes
 */

/** @type {Config} */
export const config = JSON.parse(document.body.dataset.config ?? "");

const ONLY_FOR_PICTURES = ["format", "long_edge", "depth"];
const ONLY_FOR_CLIPS = ["salvage"];

/**
 * The values of these controls that are not their defaults. They come in one order, so that equal options look equal.
 * @param {Control[]} controls
 * @param {Options} values
 * @returns {Options}
 */
export function chosen(controls, values) {
  const differing = controls.filter((control) => (values[control.name] ?? control.default) !== control.default);
  return Object.fromEntries(differing.map(({ name }) => [name, values[name]]));
}

/**
 * All that decides a file's result.
 * @param {Options} settings
 * @param {Options} output
 * @param {boolean} isClip
 */
export function resultOptions(settings, output, isClip) {
  const suited = config.output.filter(({ name }) => !(isClip ? ONLY_FOR_PICTURES : ONLY_FOR_CLIPS).includes(name));
  return { ...chosen(config.settings, settings), ...chosen(suited, output) };
}

/**
 * The part of them that a preview shows.
 * @param {Options} settings
 * @param {Options} output
 */
export function previewOptions(settings, { best, fast }) {
  return resultOptions(settings, { best, fast }, false);
}

/**
 * @param {Options} one
 * @param {Options} other
 */
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
