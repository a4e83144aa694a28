// Ties the parts together, and shows the open file.

import { actionsFor } from "./actions.js";
import { config } from "./config.js";
import { $, showButtons, write } from "./dom.js";
import { Downloads } from "./downloads.js";
import { Editor } from "./editor.js";
import { showHistogram } from "./histogram.js";
import { takeFiles } from "./intake.js";
import { setUpKeys } from "./keys.js";
import { Library } from "./library.js";
import { attempt, Message, outcome } from "./messages.js";
import { setUpOutput } from "./output.js";
import { setUpPresets } from "./presets.js";
import { Previews } from "./previews.js";
import { setUpRows } from "./rows.js";
import { connection } from "./server.js";
import { setUpSliders } from "./sliders.js";
import { Viewer } from "./viewer.js";
import { counted, facts, isFaulty, sentence, status } from "./wording.js";

const library = new Library();
const editor = new Editor(library);
const downloads = new Downloads(library);
const viewer = new Viewer();
const previews = new Previews(viewer);
const outOfReach = new Message();

/** @param {string} selector */
const button = (selector) => $(selector, HTMLButtonElement);

function render() {
  const item = library.current;
  const { fault } = previews;
  document.body.classList.toggle("empty", !item);
  document.body.classList.toggle("several", library.items.length > 1);
  showHistogram(previews.after?.image);
  if (!item) return;

  const { classList } = $("#viewer");
  classList.toggle("blank", previews.isBlank);
  classList.toggle("stale", previews.isStale);
  classList.toggle("failed", Boolean(fault));
  $("#viewer").setAttribute("aria-busy", String(previews.isBusy));
  write($("#after-tag"), previews.isStale ? "Updating…" : previews.isDraft ? "Draft" : "After");
  const waiting = item.upload && !connection.problem ? "Loading…" : status(item);
  write($("#notice p"), fault ? `The preview failed: ${fault}` : waiting);

  write($("#name"), item.name);
  write($("#facts"), facts(item));
  write($("#status"), status(item));
  $("#bar").classList.toggle("failed", isFaulty(item));
  showButtons($("#bar .actions"), actionsFor(item, library));
  button("#download").disabled = item.state.is === "missing" || item.state.is === "refused";
  button("#reset").disabled = !Object.keys(item.settings).length;
  button("#match").disabled = !item.upload;
}

function copyToAll() {
  editor.set(library.items, library.current?.settings ?? {});
  outcome.flash(`Copied the settings to ${counted(library.items.length - 1, "other file")}`);
}

/** The photo itself is included, as with `--like`: it gives up its local changes, to look as the others will. */
function matchAll() {
  const item = library.current;
  if (!item) return;
  const { settings } = item;
  attempt(`match the others to ${item.name}`, async () => {
    editor.set(library.items, { ...settings, like: await item.match() });
    outcome.flash(`Matched ${counted(library.items.length - 1, "other file")} to ${item.name}`);
  });
}

library.addEventListener("change", () => previews.follow(library.current));
previews.addEventListener("change", render);
editor.addEventListener("change", () => {
  outcome.close();
  button("#undo").disabled = !editor.canUndo;
  button("#redo").disabled = !editor.canRedo;
});
connection.addEventListener("change", () => {
  if (connection.problem) outOfReach.show(sentence(connection.problem), { isFault: true, actions: {} });
  else outOfReach.close();
  render();
});
// What has reached the server comes back by itself.
addEventListener("beforeunload", (event) => {
  if (library.items.some((item) => item.source.is === "sending")) event.preventDefault();
});

$("#undo").onclick = () => editor.undo();
$("#redo").onclick = () => editor.redo();
$("#notice button").onclick = () => previews.retry();
$("#reset").onclick = () => library.current && editor.set([library.current], {});
$("#copy").onclick = copyToAll;
$("#match").onclick = matchAll;
$("#download").onclick = () => library.current && downloads.start([library.current], false);
$("#download-all").onclick = () => downloads.start(library.items, true);
write($("#kept"), `Files stay on the server until you remove them, or ${config.keptMinutes} minutes after you leave.`);

setUpRows(library, editor);
setUpSliders(library, editor, previews);
setUpOutput(library, editor);
setUpPresets(library, editor);
setUpKeys(library, editor, viewer);
takeFiles(library);
attempt("keep your work in this browser", async () => Promise.all([library.start(), downloads.resume()]));
