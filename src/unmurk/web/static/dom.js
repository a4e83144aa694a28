// Typed access to the page's elements.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {new () => T} [type]
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function $(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof (type ?? HTMLElement))) throw new TypeError(`the page has no such ${selector}`);
  return /** @type {T} */ (element);
}

/**
 * A new copy of a template's element.
 * @param {string} selector
 */
export function stamp(selector) {
  return $("*", HTMLElement, document.importNode($(selector, HTMLTemplateElement).content, true));
}

/**
 * Set an element's text, unless it has it: a screen reader would say it again.
 * @param {Element} element
 * @param {string} text
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Keep a button in `holder` for each action. They are used again, so one that turns into the next keeps the focus.
 * @param {HTMLElement} holder
 * @param {Record<string, () => void>} actions By their labels.
 */
export function showButtons(holder, actions) {
  const entries = Object.entries(actions);
  while (holder.children.length > entries.length) holder.lastElementChild?.remove();
  entries.forEach(([label, action], index) => {
    const button = holder.querySelectorAll("button")[index] ?? holder.appendChild(document.createElement("button"));
    write(button, label);
    button.onclick = action;
  });
}

/**
 * Have the browser download an address.
 * @param {string} href
 */
export function save(href, name = "") {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
