// The latest public posts: what was suggested against what was chosen.

import { byId, element } from "./dom.js";

let shown;

export function showFeed({ live: { feed } }) {
  const [list, content] = [byId("feed"), JSON.stringify(feed)];
  // Replacing the posts would take a link from under the keyboard or the pointer.
  const inUse = list.querySelector("a:hover, a:focus-visible");
  if (byId("pause").checked || inUse || content === shown) return;
  shown = content;
  list.replaceChildren(...feed.map(entry));
  if (!feed.length) list.append(element("li", { class: "note" }, "No recent post is public."));
}

function entry(post) {
  const time = new Date(post.time * 1000);
  const when =
    time.toDateString() === new Date().toDateString() ? time.toLocaleTimeString() : time.toLocaleDateString();
  const source = post.suggested ? `suggested by ${post.model}` : "suggestions withheld for privacy";
  return element(
    "li",
    {},
    element("h3", {}, heading(post)),
    element("p", { class: "note" }, element("bdi", {}, post.user), ` · ${when} · ${source}`),
    element("p", { class: "chips" }, ...chips(post)),
  );
}

function heading({ resource, title }) {
  const text = title || resource;
  if (!/^https?:\/\//i.test(resource)) return text;
  return element("a", { href: resource, title: resource, target: "_blank", rel: "noreferrer" }, text);
}

function chips({ tags, suggested }) {
  const chip = (tag, kind, title) => element("span", { class: `chip ${kind}`, title }, tag);
  const offered = suggested ?? [];
  const unforeseen = tags.filter((tag) => !offered.some((offer) => offer.tag === tag));
  return [
    ...offered.map(({ tag, chosen }) =>
      chosen ? chip(tag, "hit", "suggested and chosen") : chip(tag, "miss", "only suggested"),
    ),
    ...unforeseen.map((tag) => chip(tag, "", "chosen")),
  ];
}
