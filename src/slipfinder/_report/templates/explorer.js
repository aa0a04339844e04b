"use strict";
// A model's text only ever enters the page through `append`, which makes text nodes of strings.
const byId = (id) => document.getElementById(id);
const texts = JSON.parse(byId("text-data").textContent); // each long one, once
const chains = JSON.parse(byId("chain-data").textContent, (_, value) => texts[value?.$text] ?? value);
const MOST_DRAWN = 200; // steps of a trace, at first
const OUTLINED = 8; // steps, past which a trace has an outline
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

function outcome(chain, suspect) {
  if (!firstSlip(chain)) return "no slip";
  return suspect === firstSlip(chain) ? "hit" : "miss";
}

const result = (chain) => (chain.verdict === "clean" && firstSlip(chain) ? "called clean" : outcome(chain, chain.suspect));
const MEANINGS = { __proto__: null, hit: "names the first slip", miss: "names another step" };
const FACETS = {
  Run: (chain) => chain.run,
  Depth: (chain) => String(chain.steps.length),
  Slips: (chain) => chain.labelled && slipCount(chain),
  Result: (chain) => chain.labelled && chain.suspect && result(chain),
  "Confidence alone": (chain) => chain.labelled && chain.by_confidence && outcome(chain, chain.by_confidence),
  Outcome: (chain) => typeof chain.passed === "boolean" && (chain.passed ? "passed" : "failed"),
  Verdict: (chain) => chain.verdict,
  Agent: (chain) => chain.verdict !== "clean" && chain.steps[chain.suspect - 1]?.agent,
  Category: (chain) => chain.why.category,
  Cause: (chain) => chain.why.category && chain.tool && `${chain.why.category}, calling ${chain.tool}`,
  Blame: (chain) => chain.why.blame,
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
  const advice = [why.blame && `Blame: ${why.blame}. `, why.fix && `Fix: ${why.fix} `];
  return (said || cost) && make("p", "why", ...(said || []), ...advice, cost);
}

function stepView(chain, step, number) {
  const meter = make("span", `meter ${level(step.confidence)}`, step.confidence?.toFixed(2) ?? "–");
  meter.style.setProperty("--fill", `${100 * step.confidence}%`);
  const suspect = number === chain.suspect && chain.verdict !== "clean";
  const tags = make(
    "span",
    "tags",
    number === chain.suspect && make("b", "tag suspect", suspect ? "▶ suspect" : "most doubtful, but called clean"),
    number === chain.by_confidence && number !== chain.suspect && make("b", "tag alone", "▷ named by confidence alone"),
    step.recovered && make("b", "tag", "wrong, and put right later"),
    step.slip && make("b", "tag slip", number === firstSlip(chain) ? "✕ first slip" : "✕ slip"),
  );
  const tokens = step.tokens.map((token, index) => tokenView(token, suspect && index === step.marked));
  const found = Object.entries(step.checks).map(([name, p]) => `${name} ${p.toFixed(2)}`);
  const checks = found.length > 0 && make("span", "checks muted", `Checks: ${found.join(", ")}`);
  const source = step.source && make("span", "checks source muted", `Source: ${step.source}`);
  const speaker = step.agent && make("b", "speaker", step.agent);
  const body = make("span", "body", speaker, make("span", "text", ...quoted(chain, step, number), ...tokens), tags, checks, source);
  const row = [link(chain, number, "number"), meter, body];
  const id = stepId(chain, number);
  if (!step.weakest) return Object.assign(make("div", "step", make("div", "row", ...row)), { id });
  const doubtful = step.tokens.filter((t, index) => t[0].trim() && t[1] < 0.85 && index !== step.marked);
  const details = make(
    "details",
    "step",
    make("summary", "row", ...row),
    make("p", "weighed", `Weakest token ${weighed(step.weakest)}`),
    ...doubtful.map((token) => make("p", "weighed other", weighed(token))),
  );
  return Object.assign(details, { id, open: suspect });
}

const indexes = new Map(chains.map((chain, index) => [chain, index]));
const stepId = (chain, number) => `trace-${indexes.get(chain) + 1}-step-${number}`;

function link(chain, number, className, text = String(number)) {
  return Object.assign(make("a", className, text), { href: `#${stepId(chain, number)}` });
}

// A long trace is drawn only around one step, with buttons for the steps before and after.
function stepsView(chain, around = chain.suspect ?? 1) {
  const total = chain.steps.length;
  const first = Math.max(1, Math.min(around - MOST_DRAWN / 2, total - MOST_DRAWN + 1));
  const last = Math.min(total, first + MOST_DRAWN - 1);
  const numbers = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  const marks = numbers.map((number) => link(chain, number, number === chain.suspect ? "marked" : ""));
  const outline = make("nav", "outline", chain.suspect && link(chain, chain.suspect, "marked", "Jump to the suspect"), ...marks);
  outline.setAttribute("aria-label", "Steps");
  return make(
    "div",
    "steps",
    total > OUTLINED && outline,
    first > 1 && link(chain, first - 1, "", `Steps 1 to ${first - 1} come before`),
    ...numbers.flatMap((n) => [contextView(chain, chain.steps[n - 1], n), stepView(chain, chain.steps[n - 1], n)]),
    last < total && link(chain, last + 1, "", `Steps ${last + 1} to ${total} come after`),
  );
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

// A change has the model write the later steps again, so those may then differ from the card's.
function repairView({ changes, values, correct }) {
  const [[step, old, now], ...later] = changes;
  const more = later.map(([at, was, is]) => ` Going on from there, the model wrote ${was} at step ${at}, which was changed to ${is}.`);
  const made = `step ${step} from ${old} to ${now}.${more.join("")}`;
  const ending = `The answer became ${values.at(-1)}, which is ${correct ? "right" : "wrong"}.`;
  return make("p", "repair", make("b", "", "Repair "), `changed ${made} ${ending}`);
}

function verdictView(chain) {
  const others = (chain.candidates ?? []).filter((step) => step !== chain.suspect);
  const listed = others.slice(0, 6).join(", ") + (others.length > 6 ? `, or one of ${others.length - 6} more` : "");
  const said = {
    clean: "Called clean.",
    slip: `Called a slip at step ${chain.suspect}.`,
    "always-fails": "No replay passed, from any step.",
    unclear: chain.suspect
      ? `Unclear: step ${chain.suspect} is only the best guess, so do not rely on it.`
      : "Unclear: there is no evidence for or against any step.",
  }[chain.verdict];
  const rivals = chain.verdict === "unclear" && others.length > 0 && ` It could also be ${listed}.`;
  const truth = firstSlip(chain) ? ` By its label, step ${firstSlip(chain)} slips first.` : " By its label, no step slips.";
  const ending = typeof chain.passed === "boolean" && make("b", "", chain.passed ? "It passed. " : "It failed. ");
  return make("p", `verdict ${chain.verdict}`, ending, said, rivals, chain.labelled && truth);
}

let footerOf = () => null;

function chainView(chain) {
  const where = chain.run ?? (chain.source !== chain.id && chain.source);
  const card = make(
    "article",
    "chain",
    make("h3", "", chain.id, " ", make("span", "muted", where)),
    verdictView(chain),
    whyView(chain),
    chain.problem && make("p", "problem muted", chain.problem),
    contextView(chain, { context: chain.tools && `Tools: ${chain.tools}` }, 0),
    stepsView(chain),
    contextView(chain, { context: chain.after }, 0),
    chain.repair && repairView(chain.repair),
    ...chain.notes.map((note) => make("p", "repair", note)),
    footerOf(chain),
  );
  card.tabIndex = -1;
  card.dataset.index = indexes.get(chain);
  return card;
}

const selects = [];

function addFilter(name, facet, values) {
  const select = make("select", "", new Option("all", ""), ...values.map((v) => new Option(MEANINGS[v] ?? v, v)));
  select.name = name.toLowerCase();
  byId("filters").append(make("label", "", name, select));
  selects.push({ select, facet });
}

function countOptions() {
  for (const { select, facet } of selects) {
    const counts = Map.groupBy(chains, facet);
    for (const option of [...select.options].slice(1)) {
      option.text = `${MEANINGS[option.value] ?? option.value} (${counts.get(option.value)?.length ?? 0})`;
    }
  }
}

for (const [name, facet] of Object.entries(FACETS)) {
  const values = [...new Set(chains.map(facet))].filter(Boolean);
  if (name !== "Run") values.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  if (values.length > 1 || (["Category", "Cause"].includes(name) && values.length > 0)) addFilter(name, facet, values);
}
countOptions();

function textOf(chain) {
  const steps = chain.steps.flatMap((step) => [step.context, step.text || step.tokens.map((token) => token[0]).join("")]);
  return (chain.searched ??= [chain.id, chain.problem, ...steps, chain.after].join("\n").toLowerCase());
}

// A run whose id is the very text comes first.
function found(among, text) {
  const holding = among.filter((chain) => textOf(chain).includes(text.toLowerCase()));
  return holding.sort((a, b) => (b.id === text) - (a.id === text));
}

let matching = [];
let listed = null; // the query that the list shows

function showMore() {
  const shown = byId("chains").children.length;
  byId("chains").append(...matching.slice(shown, shown + PAGE).map(chainView));
  const now = byId("chains").children.length;
  byId("count").textContent = `Showing ${now} of ${matching.length} matching traces.`;
  byId("more").hidden = now === matching.length;
}

// The address holds the filters, so that Back, a reload and a shared link all show the same list.
function filter() {
  const query = new URLSearchParams(location.search);
  for (const control of byId("filters").elements) {
    control.value = query.get(control.name) ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
  const chosen = selects.filter(({ select }) => select.value);
  matching = chains.filter((chain) => chosen.every((c) => c.facet(chain) === c.select.value));
  if (query.get("order") === "random") matching.sort((a, b) => a.key.localeCompare(b.key)); // a key is a hash
  if (query.get("search")) matching = found(matching, query.get("search").trim());
  listed = location.search;
  const hadFocus = byId("chains").contains(document.activeElement);
  byId("chains").replaceChildren();
  showMore();
  if (hadFocus) (byId("chains").firstElementChild ?? byId("search")).focus();
}

// Draw the step that the address names. A trace that is far down the list is brought to its top.
function followLink() {
  const [, index, number] = (location.hash.match(/^#trace-(\d+)-step-(\d+)$/) ?? []).map(Number);
  const chain = chains[index - 1];
  if (!chain?.steps[number - 1]) return;
  const cardOf = () => byId("chains").querySelector(`[data-index="${index - 1}"]`);
  if (!cardOf()) {
    matching = [chain, ...matching.filter((other) => other !== chain)];
    byId("chains").replaceChildren();
    showMore();
  }
  if (!byId(stepId(chain, number))) cardOf().querySelector(".steps").replaceWith(stepsView(chain, number));
  const step = Object.assign(byId(stepId(chain, number)), { tabIndex: -1 });
  step.focus({ preventScroll: true });
  step.scrollIntoView();
}

byId("filters").addEventListener("input", ({ target }) => {
  const address = new URL(location.href);
  address.search = new URLSearchParams([...new FormData(byId("filters"))].filter(([, value]) => value));
  address.hash = ""; // a link's trace may not match
  history[target.id === "search" ? "replaceState" : "pushState"](null, "", address);
  filter();
});
byId("filters").addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", () => listed !== location.search && filter());
addEventListener("hashchange", followLink);
byId("chains").addEventListener("click", ({ target }) => target.hash === location.hash && setTimeout(followLink));
byId("more").addEventListener("click", () => {
  const last = byId("chains").lastElementChild;
  showMore();
  last.nextElementSibling.focus();
});
const hasStep = (test) => chains.some((chain) => chain.steps.some(test));
byId("opens").hidden = !hasStep((step) => step.weakest);
byId("of-confidence").hidden = !hasStep((step) => step.confidence !== null);
byId("of-checks").hidden = !hasStep((step) => Object.keys(step.checks).length);
byId("of-reverse").hidden = !hasStep((step) => Object.keys(step.checks).some((name) => name.startsWith("reverse.")));
