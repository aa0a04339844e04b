"use strict";
// A model's text only ever enters the page through `append`, which makes text nodes of strings.
const byId = (id) => document.getElementById(id);
const chains = JSON.parse(byId("chain-data").textContent);
const PAGE = 10;

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

const level = (p) => (p === null ? "unknown" : p < 0.5 ? "low" : p < 0.85 ? "mid" : "high");
const firstSlip = (chain) => chain.steps.findIndex((step) => step.slip) + 1;
const chance = (text, p) => `${JSON.stringify(text)} ${p === null ? "(no logprob)" : p.toFixed(2)}`;

function slipCount(chain) {
  const slips = chain.steps.filter((step) => step.slip).length;
  if (chain.steps.some((step) => step.slip === null)) return "1 or more";
  return slips > 1 ? "2 or more" : String(slips);
}

function outcome(chain) {
  if (!firstSlip(chain)) return "no slip";
  return chain.suspect === firstSlip(chain) ? "hit" : "miss";
}

const FACETS = {
  Run: (chain) => chain.run,
  Depth: (chain) => String(chain.steps.length),
  Slips: (chain) => chain.labelled && slipCount(chain),
  Result: (chain) => chain.labelled && outcome(chain),
  Verdict: (chain) => chain.verdict,
  Answer: (chain) => chain.right !== null && (chain.right ? "right" : "wrong"),
  Ending: (chain) => (chain.cut_off ? "cut off" : "whole"),
  Repair: (chain) => (chain.repair ? "changed" : "left alone"),
};

function weighed([text, p, others]) {
  const rest = others.filter((other) => other[1] >= 0.005).map((other) => chance(...other)).join(", ");
  return chance(text, p) + (rest ? `; it also weighed ${rest}` : "");
}

function tokenView(token) {
  const node = make("span", `token ${level(token[1])}`, token[0]);
  node.title = weighed(token);
  return node;
}

function stepView(chain, step, number) {
  const meter = make("span", `meter ${level(step.confidence)}`, step.confidence.toFixed(2));
  meter.style.setProperty("--fill", `${100 * step.confidence}%`);
  const suspect = number === chain.suspect;
  const tags = make(
    "span",
    "tags",
    suspect && make("b", "tag suspect", chain.verdict === "clean" ? "weakest" : "▶ suspect"),
    step.slip && make("b", "tag slip", number === firstSlip(chain) ? "✕ first slip" : "✕ slip"),
  );
  const text = make("span", "text", step.text, ...step.tokens.map(tokenView));
  const row = [make("span", "number", String(number)), meter, make("span", "body", text, tags)];
  if (!step.weakest) return make("div", "step", make("div", "row", ...row));
  const doubtful = step.tokens.filter((token) => token[0].trim() && token[1] < 0.85);
  const details = make(
    "details",
    "step",
    make("summary", "row", ...row),
    make("p", "weighed", `Weakest token ${weighed(step.weakest)}`),
    ...doubtful.map((token) => make("p", "weighed other", weighed(token))),
  );
  details.open = suspect && chain.verdict !== "clean" && !doubtful.length;
  return details;
}

function repairView({ changes, values, correct }) {
  const made = changes.map(([step, old, now]) => `step ${step} from ${old} to ${now}`).join(", ");
  const ending = `The answer became ${values.at(-1)}, which is ${correct ? "right" : "wrong"}.`;
  return make("p", "repair", make("b", "", "Repair "), `changed ${made}. ${ending}`);
}

function chainView(chain) {
  const about = [`verdict: ${chain.verdict}`, chain.labelled && outcome(chain), chain.run];
  return make(
    "article",
    "chain",
    make("h3", "", chain.id, " ", make("span", "muted", about.filter(Boolean).join(" · "))),
    chain.problem && make("p", "problem muted", chain.problem),
    ...chain.steps.map((step, index) => stepView(chain, step, index + 1)),
    chain.repair && repairView(chain.repair),
    ...(chain.notes ?? []).map((note) => make("p", "repair", note)),
  );
}

const selects = Object.entries(FACETS).flatMap(([name, facet]) => {
  const values = [...new Set(chains.map(facet))].filter(Boolean);
  if (values.length < 2) return [];
  if (name !== "Run") values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const select = make("select", "", new Option("all", ""), ...values.map((v) => new Option(v, v)));
  select.name = name.toLowerCase();
  byId("filters").append(make("label", "", name, select));
  return [{ select, facet }];
});

let matching = [];

function showMore() {
  const shown = byId("chains").children.length;
  byId("chains").append(...matching.slice(shown, shown + PAGE).map(chainView));
  const now = byId("chains").children.length;
  byId("count").textContent = `Showing ${now} of ${matching.length} matching chains.`;
  byId("more").hidden = now === matching.length;
}

function filter() {
  const chosen = selects.filter(({ select }) => select.value);
  matching = chains.filter((chain) => chosen.every((c) => c.facet(chain) === c.select.value));
  byId("chains").replaceChildren();
  showMore();
}

byId("filters").addEventListener("change", filter);
byId("more").addEventListener("click", showMore);
filter();
