// Labels are kept in the browser as they are made, by each trace's content. 0 stands for clean.
const labels = new Map();
let unkept = false; // the browser refuses to store them, so only a saved file has them

for (const chain of chains) {
  let stored = null;
  try {
    stored = localStorage.getItem(`slipfinder:${chain.key}`);
  } catch {}
  const label = stored ?? (chain.labelled ? String(firstSlip(chain)) : "");
  if (label) labels.set(chain.key, Number(label));
}

function showCount() {
  const count = chains.filter((chain) => labels.has(chain.key)).length;
  const warning = unkept ? " This browser stores nothing, so save before you reload." : "";
  byId("labelled").textContent = `${count} of ${chains.length} labelled.${warning}`;
  byId("save").disabled = !count;
}

function setLabel(chain, value) {
  if (value) labels.set(chain.key, Number(value));
  else labels.delete(chain.key);
  try {
    localStorage.setItem(`slipfinder:${chain.key}`, value);
  } catch {
    unkept = true;
  }
  showCount();
}

footerOf = (chain) => {
  const steps = chain.steps.map((_, index) => [String(index + 1), String(index + 1)]);
  const choices = [...steps, ["0", "clean"], ["", "no label"]].map(([value, text]) => {
    const input = Object.assign(make("input"), { type: "radio", value, autocomplete: "off" });
    input.name = `label-${chains.indexOf(chain)}`;
    input.checked = String(labels.get(chain.key) ?? "") === value;
    input.addEventListener("change", () => setLabel(chain, value));
    return make("label", "", input, text);
  });
  return make("fieldset", "labels", make("legend", "", "First wrong step"), ...choices);
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const here = event.target.closest(".chain");
  if (event.key === "j" || event.key === "k") {
    if (event.key === "j" && here && !here.nextElementSibling) showMore();
    const beside = event.key === "j" ? here?.nextElementSibling : here?.previousElementSibling;
    const next = here ? beside : byId("chains").firstElementChild;
    next?.querySelector("input:checked").focus({ preventScroll: true });
    next?.scrollIntoView();
  } else if (/^[1-9c]$/.test(event.key)) {
    const input = here?.querySelector(`input[value="${event.key === "c" ? 0 : event.key}"]`);
    input?.focus();
    input?.click();
  }
});

byId("save").addEventListener("click", () => {
  const lines = chains.map(({ key, record }) => {
    const label = labels.has(key) ? { first_error: labels.get(key) || null } : {};
    return `${JSON.stringify({ ...record, ...label })}\n`;
  });
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(make("a"), { href, download: "labels.jsonl" }).click();
});
addEventListener("beforeunload", (event) => unkept && event.preventDefault());
showCount();
