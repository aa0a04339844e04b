"use strict";
// A model's text only ever enters the page through `append`, which makes text nodes of strings.
const byId = (id) => document.getElementById(id);
const chains = JSON.parse(byId("chain-data").textContent);
const PAGE = 10;
const FOLDED = 300; // characters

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

const MEANINGS = { __proto__: null, hit: "suspect is the first slip", miss: "suspect is another step" };
const FACETS = {
  Run: (chain) => chain.run,
  Depth: (chain) => String(chain.steps.length),
  Slips: (chain) => chain.labelled && slipCount(chain),
  Result: (chain) => chain.labelled && outcome(chain),
  Verdict: (chain) => chain.verdict,
  Agent: (chain) => chain.verdict !== "clean" && chain.steps[chain.suspect - 1].agent,
  Category: (chain) => chain.why.category,
  Answer: (chain) => chain.right !== null && (chain.right ? "right" : "wrong"),
  Ending: (chain) => (chain.cut_off ? "cut off" : "whole"),
  Repair: (chain) => (chain.repair ? "changed" : "left alone"),
};

function weighed([text, p, others]) {
  const rest = others.filter((other) => other[1] >= 0.005).map((other) => chance(...other)).join(", ");
  return chance(text, p) + (rest ? `; it also weighed ${rest}` : "");
}

function tokenView(token, marked) {
  const node = make(marked ? "mark" : "span", `token ${level(token[1])}`, token[0]);
  node.title = weighed(token);
  return node;
}

function quoted(chain, { text }, number) {
  const { quote } = chain.why;
  const at = number === chain.suspect && quote ? text.indexOf(quote) : -1;
  return at < 0 ? [text] : [text.slice(0, at), make("mark", "quote", quote), text.slice(at + quote.length)];
}

function whyView({ why, tokens }) {
  const kind = why.category ? ` (${why.category})` : "";
  const quote = why.quote && make("q", "", why.quote);
  const said = (why.reason || why.category) && [make("b", "", `Why${kind}: `), quote, " ", why.reason, " "];
  const cost = tokens > 0 && make("span", "muted", `The checks cost ${tokens.toLocaleString("en")} tokens.`);
  return (said || cost) && make("p", "why", ...(said || []), cost);
}

function stepView(chain, step, number) {
  const meter = make("span", `meter ${level(step.confidence)}`, step.confidence?.toFixed(2) ?? "–");
  meter.style.setProperty("--fill", `${100 * step.confidence}%`);
  const suspect = number === chain.suspect && chain.verdict !== "clean";
  const tags = make(
    "span",
    "tags",
    number === chain.suspect && make("b", "tag suspect", suspect ? "▶ suspect" : "likeliest"),
    step.slip && make("b", "tag slip", number === firstSlip(chain) ? "✕ first slip" : "✕ slip"),
  );
  const tokens = step.tokens.map((token, index) => tokenView(token, suspect && index === step.marked));
  const found = Object.entries(step.checks).map(([name, p]) => `${name} ${p.toFixed(2)}`);
  const checks = found.length > 0 && make("span", "checks muted", `Checks: ${found.join(", ")}`);
  const source = step.source && make("span", "checks source muted", `Source: ${step.source}`);
  const speaker = step.agent && make("b", "speaker", step.agent);
  const body = make("span", "body", speaker, make("span", "text", ...quoted(chain, step, number), ...tokens), tags, checks, source);
  const row = [make("span", "number", String(number)), meter, body];
  if (!step.weakest) return make("div", "step", make("div", "row", ...row));
  const doubtful = step.tokens.filter((t, index) => t[0].trim() && t[1] < 0.85 && index !== step.marked);
  const details = make(
    "details",
    "step",
    make("summary", "row", ...row),
    make("p", "weighed", `Weakest token ${weighed(step.weakest)}`),
    ...doubtful.map((token) => make("p", "weighed other", weighed(token))),
  );
  details.open = suspect;
  return details;
}

// What others said before a turn. It is folded if it is long, unless the suspect answers it.
function contextView(chain, { context }, number) {
  if (!context) return null;
  const whole = make("p", "said", context);
  if (context.length <= FOLDED) return make("div", "context", whole);
  const details = make("details", "context", make("summary", "", `${context.slice(0, 100)}…`), whole);
  details.open = number === chain.suspect && chain.verdict !== "clean";
  return details;
}

function repairView({ changes, values, correct }) {
  const made = changes.map(([step, old, now]) => `step ${step} from ${old} to ${now}`).join(", ");
  const ending = `The answer became ${values.at(-1)}, which is ${correct ? "right" : "wrong"}.`;
  return make("p", "repair", make("b", "", "Repair "), `changed ${made}. ${ending}`);
}

function verdictView(chain) {
  const others = (chain.candidates ?? []).filter((step) => step !== chain.suspect).slice(0, 6);
  const said = {
    clean: "Called clean.",
    slip: `Called a slip at step ${chain.suspect}.`,
    unclear: `Unclear: step ${chain.suspect} is only the best guess, so do not rely on it.`,
  }[chain.verdict];
  const rivals = chain.verdict === "unclear" && others.length > 0 && ` It could also be ${others.join(", ")}.`;
  const truth = firstSlip(chain) ? ` By its label, step ${firstSlip(chain)} slips first.` : " By its label, no step slips.";
  return make("p", `verdict ${chain.verdict}`, said, rivals, chain.labelled && truth);
}

let footerOf = () => null;

function chainView(chain) {
  const where = chain.run ?? (chain.source !== chain.id && chain.source);
  return make(
    "article",
    "chain",
    make("h3", "", chain.id, " ", make("span", "muted", where)),
    verdictView(chain),
    whyView(chain),
    chain.problem && make("p", "problem muted", chain.problem),
    contextView(chain, { context: chain.tools && `Tools: ${chain.tools}` }, 0),
    ...chain.steps.flatMap((step, index) => [contextView(chain, step, index + 1), stepView(chain, step, index + 1)]),
    contextView(chain, { context: chain.after }, 0),
    chain.repair && repairView(chain.repair),
    ...chain.notes.map((note) => make("p", "repair", note)),
    footerOf(chain),
  );
}

const selects = [];

function addFilter(name, facet, values) {
  const select = make("select", "", new Option("all", ""), ...values.map((v) => new Option(MEANINGS[v] ?? v, v)));
  select.name = name.toLowerCase();
  byId("filters").append(make("label", "", name, select));
  selects.push({ select, facet });
}

for (const [name, facet] of Object.entries(FACETS)) {
  const values = [...new Set(chains.map(facet))].filter(Boolean);
  if (name !== "Run") values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  if (values.length > 1 || (name === "Category" && values.length > 0)) addFilter(name, facet, values);
}

let matching = [];
let listed = null; // the query that the list shows

function showMore() {
  const shown = byId("chains").children.length;
  byId("chains").append(...matching.slice(shown, shown + PAGE).map(chainView));
  const now = byId("chains").children.length;
  byId("count").textContent = `Showing ${now} of ${matching.length} matching chains.`;
  byId("more").hidden = now === matching.length;
}

// The address holds the filters, so that Back, a reload and a shared link all show the same list.
function filter() {
  const query = new URLSearchParams(location.search);
  for (const { select } of selects) {
    select.value = query.get(select.name) ?? "";
    if (select.selectedIndex < 0) select.value = "";
  }
  const chosen = selects.filter(({ select }) => select.value);
  matching = chains.filter((chain) => chosen.every((c) => c.facet(chain) === c.select.value));
  listed = location.search;
  byId("chains").replaceChildren();
  showMore();
}

byId("filters").addEventListener("change", () => {
  const address = new URL(location.href);
  address.search = new URLSearchParams([...new FormData(byId("filters"))].filter(([, value]) => value));
  history.pushState(null, "", address);
  filter();
});
addEventListener("popstate", () => listed !== location.search && filter());
byId("more").addEventListener("click", showMore);
byId("opens").hidden = !chains.some((chain) => chain.steps.some((step) => step.weakest));
