// The open file's settings. A slider that is left on auto stands where auto put it.

/** @import { Control, Options, Value } from "./config.js" */
/** @import { Editor } from "./editor.js" */
/** @import { Library } from "./library.js" */
/** @import { Previews } from "./previews.js" */

import { config } from "./config.js";
import { $, stamp, write } from "./dom.js";
import { percent, sentence } from "./wording.js";

/** @typedef {(settings: Options, amounts: Record<string, number> | undefined) => void} Renderer */
/** @typedef {(name: string, value: Value, gesture?: string) => void} Setter */

/**
 * @param {Library} library
 * @param {Editor} editor
 * @param {Previews} previews
 */
export function setUpSliders(library, editor, previews) {
  /** @type {Setter} */
  function set(name, value, gesture) {
    const item = library.current;
    if (item) editor.set([item], { ...item.settings, [name]: value }, { gesture });
  }

  const renderers = config.settings.map((control) =>
    control.name === "like" ? matchLine(library, set) : (control.limits ? slider : segments)(control, set),
  );
  $("#sliders").addEventListener("change", () => editor.endGesture());
  previews.addEventListener("change", () => {
    for (const render of renderers) render(library.current?.settings ?? {}, previews.after?.amounts);
  });
}

/**
 * @param {Library} library
 * @param {Setter} set
 * @returns {Renderer}
 */
function matchLine(library, set) {
  $("#matched button").onclick = () => set("like", null);
  return ({ like }) => {
    $("#matched").hidden = !like;
    const photo = like && library.items.find(({ saved }) => saved.match === like);
    write($("#matched span"), `Matched to ${photo ? photo.name : "a photo that was removed"}`);
  };
}

/**
 * @param {Control} control
 * @param {Setter} set
 * @returns {Renderer}
 */
function segments(control, set) {
  const inputs = control.choices.map((choice) => {
    const label = stamp("#segment");
    const input = Object.assign($("input", HTMLInputElement, label), { name: control.name, value: choice });
    input.oninput = () => set(control.name, choice);
    label.append(sentence(choice));
    $("#tasks .segments").append(label);
    return input;
  });
  $("#tasks").hidden = Boolean(config.model);
  return (settings) => {
    for (const input of inputs) input.checked = input.value === (settings[control.name] ?? control.default);
  };
}

/**
 * @param {Control} control
 * @param {Setter} set
 * @returns {Renderer}
 */
function slider({ name, default: usual, help, limits }, set) {
  const [least, most] = limits ?? [];
  const title = sentence(name.replaceAll("_", " "));
  const row = stamp("#slider");
  const input = $("input", HTMLInputElement, row);
  const reset = $("button", HTMLButtonElement, row);
  Object.assign(input, { id: name, min: least, max: most, step: least < 0 ? 0.05 : 0.01 });
  Object.assign($("label", HTMLLabelElement, row), { htmlFor: name, textContent: title, title: help });
  reset.ariaLabel = reset.title = `Reset ${title.toLowerCase()}`;
  input.oninput = () => set(name, input.valueAsNumber, name);
  input.ondblclick = reset.onclick = () => {
    set(name, usual);
    input.focus();
  };
  $("#sliders").append(row);

  /** @param {number} value */
  const place = (value) => percent((value - least) / (most - least));
  /** @param {number} value */
  const shown = (value) => (least < 0 ? `${value > 0 ? "+" : ""}${value.toFixed(2)} EV` : percent(value));

  return (settings, amounts) => {
    const isAuto = (settings[name] ?? usual) === "auto";
    const known = isAuto ? amounts?.[name] : Number(settings[name] ?? usual);
    const value = known ?? 0;
    const text = [isAuto ? ["Auto"] : [], known === undefined ? [] : shown(known)].flat().join(" · ");
    input.valueAsNumber = value;
    input.ariaValueText = text;
    input.style.setProperty("--from", place(Math.min(value, 0)));
    input.style.setProperty("--to", place(Math.max(value, 0)));
    write($("output", HTMLElement, row), text);
    reset.disabled = !(name in settings);
    row.classList.toggle("set", name in settings);
  };
}
