// Builds elements. Strings only ever become text nodes, so no tag or title can be markup.

export const byId = (id) => document.getElementById(id);

export function element(name, attributes, ...children) {
  const made = document.createElement(name);
  for (const [attribute, value] of Object.entries(attributes)) made.setAttribute(attribute, value);
  made.append(...children);
  return made;
}

export const note = (text) => element("span", { class: "note" }, text);

/** Leaves unchanged text alone, so that a selection lasts and a screen reader does not repeat it. */
export function say(id, text, tone) {
  const target = byId(id);
  if (target.textContent !== text) target.textContent = text;
  for (const known of ["good", "bad"]) target.classList.toggle(known, tone === known);
}

export const whole = (number) => Math.round(number).toLocaleString("en");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const score = (number) => number?.toFixed(3) ?? "–";

const COLOURS = 8;

/** The CSS variable that holds a model's colour. `models` are the live ones, the served one first. */
export const colourOf = (model, models) => `--model-${models.indexOf(model) % COLOURS}`;
export const coloured = (model, models) => ({ style: `--colour: var(${colourOf(model, models)})` });

export function modelLabel(model, models, { markServed = false } = {}) {
  const label = element("span", { class: "model", ...coloured(model, models) }, model);
  if (markServed && model === models[0]) label.append(element("span", { class: "badge" }, "served"));
  return label;
}
