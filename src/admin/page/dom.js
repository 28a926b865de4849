// Markup comes only from the page's templates. Everything else goes in as text.

/**
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} [kind]
 * @returns {T}
 */
export function find(parent, selector, kind) {
  const found = parent.querySelector(selector);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`the page has no ${selector}`);
  return /** @type {T} */ (found);
}

/** A copy of a template. @param {string} id */
export function stamp(id) {
  return find(document.importNode(find(document, `#${id}`, HTMLTemplateElement).content, true), "*");
}

/**
 * Writes only a change, so that a selection lasts and a screen reader does not repeat itself.
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {string} text
 */
export function write(parent, selector, text) {
  const element = find(parent, selector);
  if (element.textContent !== text) element.textContent = text;
  return element;
}

/** @param {HTMLElement} list @param {[string, string][]} pairs */
export function define(list, pairs) {
  for (const [name, value] of pairs) {
    list.appendChild(document.createElement("dt")).textContent = name;
    list.appendChild(document.createElement("dd")).textContent = value;
  }
}
