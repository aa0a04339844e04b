// Labels are kept in the browser as they are made, by each trace's content. A label is the first
// wrong step as text: "0" stands for clean, and "" for none. They are always read from the store,
// which other tabs write too.
const unkept = new Map(); // those that the browser refuses to store
const TYPING = 1000; // milliseconds, within which a digit adds to the one before

function stored(key) {
  try {
    return localStorage.getItem(`slipfinder:${key}`);
  } catch {
    return null;
  }
}

const ownLabel = (chain) => (chain.labelled ? String(firstSlip(chain)) : "");
const labelOf = (chain) => unkept.get(chain.key) ?? stored(chain.key) ?? stored(chain.last_key) ?? ownLabel(chain);
const isChanged = (chain) => chain.labelled && labelOf(chain) !== ownLabel(chain);
// Older pages kept labels without their problem, so those may be another log's.
const hasOlder = (chain) => !chain.labelled && stored(chain.key) === null && !labelOf(chain) && stored(chain.older_key);

function store(chain, value) {
  try {
    localStorage.setItem(`slipfinder:${chain.key}`, value);
    unkept.delete(chain.key);
  } catch {
    unkept.set(chain.key, value);
  }
}

const changes = []; // each a trace, with the label that it had
const say = (text) => (byId("said").textContent = text);
const named = (label) => (label === "0" ? "clean" : label ? `step ${label}` : "no label");

function setLabel(chain, value, isNewChange = true) {
  if (isNewChange) changes.push([chain, labelOf(chain)]);
  store(chain, value);
  say(`${chain.id}: ${named(value)}.`);
  showLabels();
}

function undo() {
  if (changes.length > 0) setLabel(...changes.pop(), false);
}

const chainIn = (card) => chains[card.dataset.index];

function agreement() {
  const labelled = chains.filter(labelOf);
  const decided = labelled.filter((chain) => chain.verdict !== "unclear");
  const agreed = decided.filter((chain) => Number(labelOf(chain)) === (chain.verdict === "slip" ? chain.suspect : 0));
  const unclear = labelled.length - decided.length;
  if (labelled.length === 0) return "";
  return `The judge agreed with ${agreed.length} of ${labelled.length}${unclear ? `, and was unclear on ${unclear}` : ""}.`;
}

function showLabel(fieldset, chain) {
  const label = labelOf(chain);
  for (const input of fieldset.querySelectorAll("input")) {
    if (input.type === "radio") input.checked = input.value === label;
    else input.value = label === "0" ? "" : label;
  }
  fieldset.querySelector("button").disabled = !label;
  fieldset.querySelector(".changed").hidden = !isChanged(chain);
}

function showLabels() {
  const [count, changed, older] = [labelOf, isChanged, hasOlder].map((test) => chains.filter(test).length);
  const notes = [
    `${count} of ${chains.length} labelled.`,
    changed > 0 && `You changed ${changed} of the log's own.`,
    unkept.size > 0 && "This browser stores nothing, so save before you reload.",
  ];
  byId("labelled").textContent = notes.filter(Boolean).join(" ");
  byId("agreed").textContent = agreement();
  byId("save").disabled = !count;
  countOptions();
  byId("older").hidden = !older;
  byId("older").textContent = `Take ${older} from an older page`;
  for (const card of byId("chains").children) showLabel(card.querySelector(".labels"), chainIn(card));
}

footerOf = (chain) => {
  const index = chains.indexOf(chain);
  const isLong = chain.steps.length > MOST_DRAWN;
  const steps = isLong ? [] : chain.steps.map((_, at) => [String(at + 1), String(at + 1)]);
  const choices = [...steps, ["0", "clean"]].map(([value, text]) => {
    const input = Object.assign(make("input"), { type: "radio", name: `label-${index}`, value, autocomplete: "off" });
    input.addEventListener("change", () => setLabel(chain, value));
    return make("label", "", input, text);
  });
  if (isLong) {
    const input = Object.assign(make("input"), { type: "number", min: 1, max: chain.steps.length });
    input.addEventListener("change", () => input.reportValidity() && setLabel(chain, input.value && String(input.valueAsNumber)));
    choices.unshift(make("label", "", "Step ", input));
  }
  const clear = Object.assign(make("button", "", "Remove label"), { type: "button" });
  clear.addEventListener("click", () => {
    fieldset.focus();
    setLabel(chain, "");
  });
  const changed = make("span", "changed notice", `The log's own label is ${firstSlip(chain) || "clean"}.`);
  const fieldset = make("fieldset", "labels", make("legend", "", "First wrong step"), ...choices, clear, changed);
  fieldset.tabIndex = -1;

  showLabel(fieldset, chain);
  return fieldset;
};

function isInView(card) {
  const { top, bottom, height } = card.getBoundingClientRect();
  const seen = Math.min(bottom, innerHeight) - Math.max(top, document.querySelector(".saving").getBoundingClientRect().bottom);
  return seen >= Math.min(height, 80);
}

function makeCurrent(card) {
  document.querySelector(".chain.current")?.classList.remove("current");
  card.classList.add("current");
}

function move(card, isForward) {
  if (isForward && card && !card.nextElementSibling) showMore();
  const beside = isForward ? card?.nextElementSibling : card?.previousElementSibling;
  const cards = [...byId("chains").children];
  const next = card ? beside : (cards.find(isInView) ?? cards[0]);
  next?.focus({ preventScroll: true });
  next?.scrollIntoView();
}

let typed = null;

function type(chain, digit, time) {
  const goesOn = typed?.chain === chain && time - typed.time < TYPING && typed.digits * 10 <= chain.steps.length;
  typed = goesOn ? { ...typed, digits: typed.digits + digit, time } : { chain, digits: digit, time, before: labelOf(chain) };
  const step = Number(typed.digits);
  setLabel(chain, step >= 1 && step <= chain.steps.length ? String(step) : typed.before, !goesOn);
}

byId("chains").addEventListener("focusin", (event) => makeCurrent(event.target.closest(".chain")));

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || target.type === "number" || target.closest("#filters")) return;
  if (event.ctrlKey || event.metaKey) return key === "z" && undo();
  const current = document.querySelector(".chain.current");
  const card = current && isInView(current) ? current : null;
  const isDigit = /^\d$/.test(key);
  if (!isDigit) typed = null;
  // On a radio button, an arrow would move the mark.
  const isArrow = target.closest(".labels") && key.startsWith("Arrow");
  if (isArrow && !card) {
    event.preventDefault();
  } else if (key === "j" || key === "k" || (isArrow && ["ArrowDown", "ArrowUp"].includes(key))) {
    event.preventDefault();
    move(card, key === "j" || key === "ArrowDown");
  } else if (key === "u") {
    undo();
  } else if (isDigit || key === "c") {
    if (!card) say("No trace in view is current. Click one, or press j.");
    else if (isDigit) type(chainIn(card), key, event.timeStamp);
    else setLabel(chainIn(card), "0");
  }
});

byId("undo").addEventListener("click", undo);
byId("save").addEventListener("click", () => {
  const lines = chains.map((chain) => {
    const label = labelOf(chain) ? { first_error: Number(labelOf(chain)) || null } : {};
    return `${JSON.stringify({ ...chain.record, ...label })}\n`;
  });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(make("a"), { href, download: "labels.jsonl" }).click();
});
byId("older").addEventListener("click", () => {
  for (const chain of chains.filter(hasOlder)) setLabel(chain, stored(chain.older_key));
  byId("undo").focus();
  showLabels();
});
addEventListener("storage", showLabels);
addEventListener("beforeunload", (event) => unkept.size > 0 && event.preventDefault());
addFilter("Label", (chain) => (labelOf(chain) ? "labelled" : "unlabelled"), ["unlabelled", "labelled"]);
byId("filters").append(make("label", "", "Order", Object.assign(make("select", "", new Option("most doubtful first", ""), new Option("random, for a fair sample", "random")), { name: "order" })));
showLabels();
