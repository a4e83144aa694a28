// Presets: the TOML files that `unmurk enhance --preset` reads.

/** @import { Options } from "./config.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Library } from "./library.js" */

import { config } from "./config.js";
import { $, save } from "./dom.js";
import { attempt, outcome } from "./messages.js";
import { ask } from "./server.js";
import { listed } from "./wording.js";

const MOST_BYTES = 100_000;

/**
 * @param {Library} library
 * @param {Editor} editor
 */
export function setUpPresets(library, editor) {
  $("#save-preset").onclick = () => {
    /** @type {Options} */
    const { like, ...values } = { version: config.presetVersion, ...library.current?.options };
    if (like) outcome.show("A preset cannot hold the match. Give the command that photo with --like");
    // These names, numbers, switches and words are spelled in TOML as in JSON.
    const lines = Object.entries(values).map(
      ([name, value]) => `${name.replaceAll("_", "-")} = ${JSON.stringify(value)}\n`,
    );
    const text = `# unmurk enhance PHOTOS --preset THIS_FILE\n${lines.join("")}`;
    save(`data:application/toml,${encodeURIComponent(text)}`, "unmurk-preset.toml");
  };

  const picker = $("#preset-picker", HTMLInputElement);
  $("#load-preset").onclick = () => picker.click();
  picker.onchange = () => {
    const [item, file] = [library.current, picker.files?.[0]];
    if (!item || !file) return;
    picker.value = "";
    attempt(`use ${file.name}`, async () => {
      if (file.size > MOST_BYTES) throw new Error("it is too large to be a preset");
      const { values, unused } = await ask("POST", "presets", file);
      editor.set([item], values, { output: { ...library.output, ...values } });
      if (unused.length)
        outcome.show(`The page did not use ${listed(unused, 20)} from ${file.name}`, { isFault: true });
    });
  };
}
