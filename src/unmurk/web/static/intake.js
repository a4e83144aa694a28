// The ways that files come in: picked, dropped, pasted, or the sample.

/** @import { Arrival, Library } from "./library.js" */

import { config } from "./config.js";
import { $ } from "./dom.js";
import { attempt, outcome } from "./messages.js";
import { call } from "./server.js";
import { counted, listed } from "./wording.js";

export function pickFiles() {
  $("#picker").click();
}

/** @param {Library} library */
export function takeFiles(library) {
  /** @param {Arrival[]} arrivals */
  function add(arrivals) {
    if (!arrivals.length) return;
    const others = arrivals.filter((arrival) => !isMedia(arrival)).map(({ file }) => file.name);
    library.add(arrivals.filter(isMedia));
    if (others.length) outcome.flash(`Skipped ${counted(others.length, "file")} of another kind: ${listed(others)}`);
    else outcome.close();
  }

  const picker = $("#picker", HTMLInputElement);
  for (const button of document.querySelectorAll(".pick")) button.addEventListener("click", pickFiles);
  picker.onchange = () => {
    add([...(picker.files ?? [])].map(loose));
    picker.value = "";
  };

  const sample = $("#sample", HTMLButtonElement);
  sample.onclick = async () => {
    sample.disabled = true;
    await attempt("load the sample", async () => {
      add([loose(new File([(await call("GET", "sample.jpg")).body], "sample.jpg"))]);
    });
    sample.disabled = false;
  };

  document.addEventListener("paste", (event) => add([...(event.clipboardData?.files ?? [])].map(loose)));

  /** @param {boolean} on */
  const highlight = (on) => document.body.classList.toggle("dropping", on);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(Boolean(event.dataTransfer?.types.includes("Files")));
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    const dropped = [...(event.dataTransfer?.items ?? [])].map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesUnder(entry) : file ? [loose(file)] : [];
    });
    attempt("read what was dropped", async () => add((await Promise.all(dropped)).flat()));
  });
}

/** @param {File} file */
const loose = (file) => ({ file, path: file.name });

/**
 * A file that was given by itself may have no suffix, since the server goes by its first bytes.
 * @param {Arrival} arrival
 */
function isMedia({ file, path }) {
  const suffix = file.name.match(/\.[^.]*$/)?.[0].toLowerCase();
  return !file.name.startsWith(".") && (suffix ? config.suffixes.includes(suffix) : path === file.name);
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<Arrival[]>}
 */
async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject),
    );
    return [{ file, path: entry.fullPath.slice(1) }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const entries = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!some.length) break;
    entries.push(...some.filter(({ name }) => !name.startsWith(".")));
  }
  entries.sort((one, other) => one.name.localeCompare(other.name, undefined, { numeric: true }));
  return (await Promise.all(entries.map(filesUnder))).flat();
}
