// A field of tags as chips, with a list of completions that the keyboard can walk.

import { byId, element } from "./dom.js";

const NONE = -1;

export class TagInput {
  tags = [];
  #completions = [];
  #active = NONE;
  #input = byId("tag");
  #changed;

  constructor(changed) {
    this.#changed = changed;
    this.#input.addEventListener("keydown", (event) => this.#press(event));
    this.#input.addEventListener("input", () => this.#list(this.prefix ? this.#completions : [], NONE));
    this.#input.addEventListener("blur", () => this.#list([], NONE));
  }

  get prefix() {
    return this.#input.value.trim();
  }

  add(tag) {
    this.reset([...new Set([...this.tags, tag])]);
    this.#input.focus();
  }

  reset(tags = []) {
    this.#input.value = "";
    this.#list([], NONE);
    this.#set(tags);
  }

  complete(completions) {
    if (document.activeElement !== this.#input) return;
    this.#list(completions, completions.indexOf(this.#completions[this.#active]));
  }

  #set(tags) {
    this.tags = tags;
    byId("given").replaceChildren(...tags.map((tag) => this.#chip(tag)));
    this.#changed();
  }

  #chip(tag) {
    const chip = element("button", { type: "button", class: "chip", "aria-label": `Remove ${tag}` }, tag);
    chip.onclick = () => {
      this.#set(this.tags.filter((other) => other !== tag));
      this.#input.focus();
    };
    return chip;
  }

  #list(completions, active) {
    [this.#completions, this.#active] = [completions, active];
    const options = completions.map((tag, place) => {
      const option = element(
        "li",
        { id: `completion-${place}`, role: "option", "aria-selected": place === active },
        tag,
      );
      option.onmousedown = (event) => event.preventDefault(); // the field keeps the focus
      option.onclick = () => this.add(tag);
      return option;
    });
    byId("completions").replaceChildren(...options);
    byId("completions").hidden = !options.length;
    this.#input.setAttribute("aria-expanded", options.length > 0);
    this.#input.setAttribute("aria-activedescendant", options[active]?.id ?? "");
  }

  #press(event) {
    if (event.isComposing) return;
    const count = this.#completions.length;
    if (event.key === "ArrowDown" && count) this.#list(this.#completions, (this.#active + 1) % count);
    else if (event.key === "ArrowUp" && count)
      this.#list(this.#completions, (this.#active > 0 ? this.#active : count) - 1);
    else if (event.key === "Escape") this.#list([], NONE);
    else if (event.key === "Enter" && this.prefix) this.add(this.#completions[this.#active] ?? this.prefix);
    else if (event.key === "Enter")
      this.#input.value = ""; // a second Enter must not post by accident
    else if (event.key === "Backspace" && !this.#input.value) this.#set(this.tags.slice(0, -1));
    else return;
    event.preventDefault();
  }
}
