// Follows the stream of metrics, and hands each update to the parts of the page.

import { Refusal, dropKey, events, hasKey, keepKey } from "./api.js";
import { showChart } from "./chart.js";
import { byId, say } from "./dom.js";
import { showFeed } from "./feed.js";
import { showEmptyState, showRejected, showSegments, showTiles } from "./figures.js";
import { offerForm } from "./form.js";
import { showLeaderboard } from "./leaderboard.js";

const RETRY_MS = 1000;
const PARTS = [
  showEmptyState,
  showTiles,
  showChart,
  showLeaderboard,
  showSegments,
  showFeed,
  showRejected,
  offerForm,
];

let latest;

function show(metrics) {
  latest = metrics;
  byId("dashboard").hidden = false;
  byId("demo").hidden = !metrics.live.demo;
  for (const part of PARTS) part(metrics, Object.keys(metrics.models));
}

function setStatus(status, tone, trouble = "") {
  say("status", status, tone);
  say("trouble", trouble, "bad");
  byId("trouble").hidden = !trouble;
}

async function askForKey() {
  const [form, key] = [byId("unlock"), byId("key")];
  setStatus("Locked");
  say("key-error", hasKey() ? "That key is wrong." : "", "bad");
  dropKey();
  byId("dashboard").hidden = true;
  form.hidden = false;
  key.focus();
  const submitted = Promise.withResolvers();
  form.onsubmit = (event) => {
    event.preventDefault();
    submitted.resolve();
  };
  await submitted.promise;
  keepKey(key.value);
  form.reset();
  form.hidden = true;
}

async function follow() {
  try {
    for await (const { name, data } of events("v1/metrics/stream")) {
      if (name === "unavailable") {
        setStatus("Unavailable", "bad", data.detail);
      } else {
        show(data);
        setStatus("Live", "good");
      }
    }
    setStatus("Reconnecting", "bad");
  } catch (error) {
    if (error.status === 401) return askForKey();
    setStatus("Reconnecting", "bad", error instanceof Refusal ? error.message : "");
    console.debug(error);
  }
  await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
}

const redraw = () => latest && !byId("dashboard").hidden && show(latest);
byId("chart-options").addEventListener("change", redraw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
addEventListener("load", redraw); // plotly is large, so the page does not wait for it

for (;;) await follow();
