// The tiles, the empty state, the table of segments and the rejected events.

import { hasKey } from "./api.js";
import { chosenMeasure } from "./chart.js";
import { byId, counted, element, modelLabel, note, say, score, whole } from "./dom.js";

const SEGMENTS = {
  new_user: "New users",
  known_user: "Known users",
  new_resource: "New resources",
  known_resource: "Known resources",
};

const brief = (number) => (number > 0 && number < 10 ? number.toFixed(1) : whole(number));

export function showTiles({ posts, duplicates, lag, rejected, live: { throughput, latency } }) {
  say("posts", whole(posts));
  say("posts-note", `${counted(duplicates, "duplicate")} skipped`);
  say("throughput", brief(throughput));
  say("lag", lag === null ? "–" : whole(lag));
  say("lag-note", lag === null ? "the log is down" : "events waiting", lag === null ? "bad" : "");
  say("latency", latency.p50_ms === null ? "–" : `${brief(latency.p50_ms)} ms`);
  say("latency-note", latency.p99_ms === null ? "no query yet" : `median; p99 ${brief(latency.p99_ms)} ms`);
  say("rejected", whole(rejected), rejected ? "bad" : "");
}

export function showEmptyState({ posts }) {
  byId("dashboard").classList.toggle("no-posts", !posts);
  byId("empty").hidden = posts > 0;
  const address = new URL(".", location).href.replace(/\/$/, "");
  const curl = [
    `curl ${address}/v1/events -H 'Content-Type: application/json'`,
    ...(hasKey() ? ['-H "Authorization: Bearer $TAGREC_API_KEY"'] : []),
    `-d '{"user": "ada", "resource": "https://example.org/a", "tags": ["python"]}'`,
  ];
  say("publish-command", `tagrec publish FILE --url ${address}`);
  say("curl-command", curl.join(" \\\n  "));
}

export function showSegments({ segments }, models) {
  const { measure, label } = chosenMeasure();
  const columns = Object.entries(SEGMENTS).map(([segment, heading]) => {
    const results = Object.values(segments[segment] ?? {});
    return {
      heading,
      posts: Math.max(0, ...results.map((result) => result.posts)),
      best: Math.max(...results.map((result) => result[measure])),
      of: (model) => (segments[segment]?.[model]?.posts ? segments[segment][model][measure] : null),
    };
  });
  const head = ({ heading, posts }) => element("th", { scope: "col" }, heading, note(counted(posts, "post")));
  const cell = (value, best) => element("td", { class: value && value === best ? "best" : "" }, score(value));
  const row = (model) => {
    const name = element("th", { scope: "row" }, modelLabel(model, models));
    return element("tr", {}, name, ...columns.map((column) => cell(column.of(model), column.best)));
  };
  say(
    "segments-note",
    `${label} by whether the user or the resource had been seen before. The best is in bold.`,
  );
  byId("segments").replaceChildren(
    element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "Model"), ...columns.map(head))),
    element("tbody", {}, ...models.map(row)),
  );
}

export function showRejected({ live: { rejected } }) {
  const line = ({ partition, offset, reason }) =>
    element("li", {}, element("p", {}, reason), note(`partition ${partition}, offset ${offset}`));
  byId("rejects-card").hidden = !rejected.length;
  byId("rejects").replaceChildren(...rejected.map(line));
}
