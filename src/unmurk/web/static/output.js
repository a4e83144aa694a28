// The options that all files share: how their results are made and written.

/** @import { Editor } from "./editor.js" */
/** @import { Library } from "./library.js" */

import { config } from "./config.js";
import { $ } from "./dom.js";

/**
 * @param {Library} library
 * @param {Editor} editor
 */
export function setUpOutput(library, editor) {
  const formats = $("#output [name=format]", HTMLSelectElement);
  for (const [suffix, name] of Object.entries(config.formats)) {
    // A format's other suffixes are there for presets that name them.
    const hidden = [...formats.options].some(({ text }) => text === name);
    formats.add(Object.assign(new Option(name, suffix), { hidden }));
  }

  for (const { name, limits } of config.output) {
    const field = /** @type {HTMLInputElement | HTMLSelectElement} */ ($(`#output [name=${name}]`));
    const box = field instanceof HTMLInputElement && field.type === "checkbox" ? field : null;
    if (limits && field instanceof HTMLInputElement) Object.assign(field, { min: limits[0], max: limits[1] });
    /** @type {unknown} */
    let shown;

    field.onchange = () => {
      if (!field.reportValidity()) return;
      const value = box ? box.checked : field.value && limits ? Number(field.value) : field.value || null;
      editor.set([], {}, { output: { ...library.output, [name]: value } });
    };
    const render = () => {
      shown = library.output[name];
      if (box) box.checked = Boolean(shown);
      else field.value = String(shown ?? "");
    };
    field.onblur = render; // A number that was refused must not stay on show.
    library.addEventListener("change", () => shown === library.output[name] || render());
  }
}
