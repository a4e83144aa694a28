// The list as the browser keeps it: names and settings, never pixels. Each file has an entry of its own, so that two
// tabs do not overwrite each other's work.

const PREFIX = "unmurk.1."; // With the version of the entries' form.
const VISIT = "visit";
const KEPT_MS = 7 * 24 * 3600_000;

/**
 * @param {string} name
 * @param {Storage} area
 */
export function load(name, area = localStorage) {
  return JSON.parse(area.getItem(PREFIX + name) ?? "null");
}

/**
 * @param {string} name
 * @param {unknown} value Null removes the entry.
 * @param {Storage} area
 */
export function store(name, value, area = localStorage) {
  if (value === null) area.removeItem(PREFIX + name);
  else area.setItem(PREFIX + name, JSON.stringify(value));
}

/** The names of all entries. */
export function names() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => key.slice(PREFIX.length));
}

/**
 * Hear of entries that another tab changes.
 * @param {(name: string) => void} listener
 */
export function watch(listener) {
  addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && listener(key.slice(PREFIX.length)));
}

/** Forget a list that nobody has looked at for long. */
export function expire() {
  if (Date.now() - (load(VISIT) ?? Date.now()) > KEPT_MS) for (const name of names()) store(name, null);
  const mark = () => store(VISIT, Date.now());
  mark();
  document.addEventListener("visibilitychange", mark);
}
