// Each model's chosen measure over time.

import { byId, colourOf, element, modelLabel, note, say, score } from "./dom.js";

const MEANINGS = {
  f1_plus: "F1 at the best cutoff of each ranking",
  f1_at_5: "F1 of the first five suggestions",
  auc: "How often a chosen tag ranks above another",
  ap: "Average precision of the ranking",
  ndcg: "How near the top the chosen tags rank",
};
const SPANS = { recent: "on the latest posts", overall: "on all posts so far" };
const FEW_POINTS = 8;

const checked = (name) => document.querySelector(`input[name=${name}]:checked`);
const style = (variable) => getComputedStyle(document.documentElement).getPropertyValue(variable);

export function chosenMeasure() {
  const input = checked("measure");
  return { measure: input.value, label: input.parentElement.textContent };
}

export function showChart({ posts, live: { history } }, models) {
  const [{ measure }, span] = [chosenMeasure(), checked("span").value];
  const values = (model) => history.models[model]?.[span][measure] ?? [];
  const entry = (model) => element("li", {}, modelLabel(model, models), note(score(values(model).at(-1))));
  say("measure-note", `${MEANINGS[measure]}, ${SPANS[span]}. Higher is better.`);
  byId("legend").replaceChildren(...models.map(entry));
  if (!window.Plotly || !posts) return;

  const times = history.time.map((seconds) => new Date(seconds * 1000));
  const traces = models.map((model) => ({
    name: model,
    x: times,
    y: values(model),
    mode: times.length < FEW_POINTS ? "lines+markers" : "lines",
    line: { color: style(colourOf(model, models)), width: model === models[0] ? 3 : 1.75 },
    connectgaps: true,
    hovertemplate: "%{y:.3f}",
  }));
  Plotly.react("chart", traces, layout(), { displayModeBar: false, responsive: true });
}

function layout() {
  const axis = { fixedrange: true, zeroline: false, gridcolor: style("--line"), automargin: true };
  return {
    margin: { l: 40, r: 8, t: 8, b: 44 },
    paper_bgcolor: style("--card"),
    plot_bgcolor: style("--card"),
    font: { family: getComputedStyle(document.body).fontFamily, color: style("--muted") },
    showlegend: false,
    dragmode: false,
    hovermode: "x unified",
    hoverlabel: { bordercolor: style("--line"), font: { color: style("--text") } },
    xaxis: { ...axis, type: "date", showgrid: false, tickangle: 0 },
    yaxis: { ...axis, nticks: 6, ticklabelstandoff: 6 },
  };
}
