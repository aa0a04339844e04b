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
const labelOf = (chain) => unkept.get(chain.key) ?? stored(chain.key) ?? ownLabel(chain);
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

function setLabel(chain, value) {
  store(chain, value);
  showLabels();
}

const chainIn = (card) => chains[card.querySelector(".labels").dataset.index];

function showLabel(fieldset, chain) {
  const label = labelOf(chain);
  for (const input of fieldset.querySelectorAll("input")) input.checked = input.value === label;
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
  byId("save").disabled = !count;
  byId("older").hidden = !older;
  byId("older").textContent = `Take ${older} from an older page`;
  for (const card of byId("chains").children) showLabel(card.querySelector(".labels"), chainIn(card));
}

footerOf = (chain) => {
  const index = chains.indexOf(chain);
  const steps = chain.steps.map((_, at) => [String(at + 1), String(at + 1)]);
  const choices = [...steps, ["0", "clean"]].map(([value, text]) => {
    const input = Object.assign(make("input"), { type: "radio", name: `label-${index}`, value, autocomplete: "off" });
    input.addEventListener("change", () => setLabel(chain, value));
    return make("label", "", input, text);
  });
  const clear = Object.assign(make("button", "", "Remove label"), { type: "button" });
  clear.addEventListener("click", () => {
    fieldset.focus();
    setLabel(chain, "");
  });
  const changed = make("span", "changed notice", `The log's own label is ${firstSlip(chain) || "clean"}.`);
  const fieldset = make("fieldset", "labels", make("legend", "", "First wrong step"), ...choices, clear, changed);
  fieldset.tabIndex = -1;
  fieldset.dataset.index = index;
  showLabel(fieldset, chain);
  return fieldset;
};

function move(card, isForward) {
  if (isForward && card && !card.nextElementSibling) showMore();
  const beside = isForward ? card?.nextElementSibling : card?.previousElementSibling;
  const next = card ? beside : byId("chains").firstElementChild;
  next?.querySelector(".labels").focus({ preventScroll: true });
  next?.scrollIntoView();
}

let typed = null;

function type(chain, digit, time) {
  const goesOn = chain.steps.length > 9 && typed?.chain === chain && time - typed.time < TYPING;
  typed = goesOn ? { ...typed, digits: typed.digits + digit, time } : { chain, digits: digit, time, before: labelOf(chain) };
  const step = Number(typed.digits);
  setLabel(chain, step >= 1 && step <= chain.steps.length ? String(step) : typed.before);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const card = event.target.closest(".chain");
  const isDigit = /^\d$/.test(event.key);
  if (!isDigit) typed = null;
  const isArrow = event.target.closest(".labels") && ["ArrowDown", "ArrowUp"].includes(event.key);
  if (isArrow || event.key === "j" || event.key === "k") {
    event.preventDefault(); // on a radio button, an arrow would move the mark
    move(card, event.key === "j" || event.key === "ArrowDown");
  } else if (card && (isDigit || event.key === "c")) {
    if (isDigit) type(chainIn(card), event.key, event.timeStamp);
    else setLabel(chainIn(card), "0");
    card.querySelector(".labels").scrollIntoView({ block: "nearest" }); // so that no change goes unseen
  }
});

byId("save").addEventListener("click", () => {
  const lines = chains.map((chain) => {
    const label = labelOf(chain) ? { first_error: Number(labelOf(chain)) || null } : {};
    const steps = chain.record.steps.map((step, at) => ("context" in step ? { ...step, context: chain.steps[at].context } : step));
    return `${JSON.stringify({ ...chain.record, steps, tools: chain.tools, after: chain.after, ...label })}\n`;
  });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(make("a"), { href, download: "labels.jsonl" }).click();
});
byId("older").addEventListener("click", () => {
  for (const chain of chains.filter(hasOlder)) store(chain, stored(chain.older_key));
  showLabels();
});
addEventListener("storage", showLabels);
addEventListener("beforeunload", (event) => unkept.size > 0 && event.preventDefault());
addFilter("Label", (chain) => (labelOf(chain) ? "labelled" : "unlabelled"), ["unlabelled", "labelled"]);
showLabels();
