"""The report's tables, as plain text in rows."""

from typing import Any, NamedTuple

from slipfinder._evaluate.metrics import Metrics, Spent
from slipfinder._report.methods import of_check, of_method
from slipfinder._report.words import NONE, by_signal, decimal, percent, ranged

SUBSETS = {"all": "All erring", "single": "Single-slip", "multi": "Multi-slip"}


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]
    is_prose: bool = False  # and so wrapped, and never folded away

    def by_signal(self, signal: str) -> "Table":
        """The table with the signal's name for confidence, in our own words and not in the rows."""
        header = [by_signal(title, signal) for title in self.header]
        return self._replace(caption=by_signal(self.caption, signal), header=header)


def methods(m: Metrics) -> Table:
    rows = [
        [name, by_signal(of_method(name), m["signal"])]
        for name in m["localization"]["all"]["first"]
    ]
    return Table("The methods", ["Method", "Which step it names"], rows, is_prose=True)


def named_checks(m: Metrics) -> Table:
    rows = [[name, of_check(name)] for name in m["check_names"]]
    return Table("The checks", ["Check", "What it does"], rows, is_prose=True)


def misread(m: Metrics) -> Table:
    rows = [[at["id"], at["problem"], " / ".join(at["steps"])] for at in m["misread_examples"]]
    return Table("What the model wrote", ["Trace", "Question", "Steps"], rows, is_prose=True)


def graded(m: Metrics) -> Table:
    keys = "id", "grade", "reference", "read", "ending"
    rows = [[example[key] or NONE for key in keys] for example in m["graded_examples"]]
    header = ["Question", "Grade", "Reference", "Answer read", "How it ends"]
    return Table("Graded solutions", header, rows, is_prose=True)


def trend(m: Metrics) -> list[Table]:
    rows = [
        [
            step,
            f"{at['steps']:,}",
            ranged(at["confidence"]),
            ranged(at["error_rate"]),
            decimal(at["auroc"]),
        ]
        for step, at in m["positions"].items()
    ]
    return [
        Table("By position", ["Step", "Traces", "Mean confidence", "Share wrong", "AUROC"], rows)
    ]


def localization(m: Metrics) -> list[Table]:
    ordered = ((label, m["localization"][key]) for key, label in SUBSETS.items())
    subsets = {f"{label} ({at['n']:,})": at for label, at in ordered if at["n"]}
    erring = m["localization"]["all"]
    first = [
        [name, *(ranged(at["intervals"][name]) for at in subsets.values())]
        for name in erring["first"]
    ]
    gains = []
    for name, gain in erring["gain"].items():
        null = m["null"].get(name)
        shuffled = [decimal(null["shuffled"]), ranged(null["gain"], "+")] if null else [NONE, NONE]
        gains.append([name, ranged(gain, "+"), *shuffled, decimal(erring["any"][name])])
    baseline = f"Gain on {erring['strongest_baseline']}"
    tables = [
        methods(m),
        named_checks(m),
        Table("First slip found", ["Method", *subsets], first),
        Table(
            "Paired differences, on all erring traces",
            ["Localizer", baseline, "Found when shuffled", "Gain on shuffled", "Any slip found"],
            gains,
        ),
    ]
    if m.get("agents"):
        rows = [[name, ranged(found)] for name, found in m["agents"].items()]
        tables.append(Table("The agent to blame found", ["Method", "Erring runs"], rows))
    if len(m["signals"]) > 1:
        rows = [[name, ranged(found)] for name, found in m["signals"].items()]
        tables.append(
            Table(
                "With each signal, by the rule first-slip",
                ["Signal", "First slip found"],
                rows,
            )
        )
    return tables


def checks(m: Metrics) -> list[Table]:
    found, alone = m["checks"], m["localization"]["all"]["intervals"]["calibrated"]
    assert found

    def cells(spent: Spent) -> list[str]:
        return [percent(spent["share_of_steps"]), f"{spent['tokens']:.0f}", ranged(spent["found"])]

    header, budget = ["Steps checked", "Tokens per trace", "First slip found"], []
    for key, spent in found["least_sure"].items():
        budget.append([f"Confidence under {found['below'][key]:.3f}", *cells(spent)])
        budget += [["At random", *cells(found["at_random"][key])]] if found["at_random"] else []
    budget = [[by_signal("None: confidence alone", m["signal"]), "0%", "0", ranged(alone)], *budget]
    budget.append(["All that were checked", *cells(found["all"])])
    unfitted = [*cells(found["all"])[:2], ranged(found["unfitted"])]
    budget.append(["All that were checked, with no labels", *unfitted])
    each = [
        [name, *cells(at), ranged(found["adds"][name], "+")] for name, at in found["each"].items()
    ]
    return [
        Table("First slips found against tokens spent", ["Which steps", *header], budget),
        Table("Each check, with confidence", ["Check", *header, "Adds to all the others"], each),
    ]


def dip(m: Metrics) -> list[Table]:
    rows = [
        [
            offset,
            f"{at['steps']:,}",
            ranged(at, "+"),
            f"{decimal(at['null_low'], '+')} to {decimal(at['null_high'], '+')}",
        ]
        for offset, at in m["dip"].items()
    ]
    return [Table("By offset", ["Offset", "Steps", "Mean residual", "When shuffled"], rows)]


def selective(m: Metrics) -> list[Table]:
    verdicts = m["verdicts"]
    labels = {
        "answered": "Answered (not unclear)",
        "right_when_answered": "Right when answered",
        "right_on_erring": "Erring traces: slip, at the right step",
        "missed": "Erring traces called clean",
        "right_on_clean": "Clean traces called clean",
        "false_alarms": "Clean traces called slip (false alarms)",
        "called_clean": "Called clean",
        "clean_is_right": "Of those, truly clean",
        "called_slip": "Called a slip",
        "slip_has_an_error": "Of those, with an error",
        "f1": "F1, with unclear as wrong",
        "f1_always_answering": "F1, with unclear read as slip",
        "set_coverage": f"Candidates hold the first slip (aim: {decimal(m['coverage'])})",
        "set_size": "Candidates per erring trace",
    }
    summary = [
        [label, *(ranged(v[key]) for v in verdicts.values())] for key, label in labels.items()
    ]
    lengths = [
        [
            length,
            f"{at['clean_chains']:,}",
            decimal(at["flagged_by_product"]),
            *(ranged(v["by_length"][length]["false_alarms"]) for v in verdicts.values()),
        ]
        for length, at in verdicts["first-slip"]["by_length"].items()
    ]
    curve = [
        [f"{share}%", *(ranged(v["selective"][share]) for v in verdicts.values())]
        for share in verdicts["first-slip"]["selective"]
    ]
    return [
        Table("Verdicts", ["Measure", *verdicts], summary),
        Table(
            "False alarms by length", ["Steps", "Clean traces", "prod(c) < 0.5", *verdicts], lengths
        ),
        Table("Accuracy on the surest traces", ["Share answered", *verdicts], curve),
    ]


def reliability(m: Metrics) -> list[Table]:
    rows = [
        [name, decimal(at["stated"]), f"{at['steps']:,}", ranged(at)]
        for name, verdicts in m["verdicts"].items()
        for at in verdicts["reliability"].values()
    ]
    return [
        Table("By stated chance", ["Localizer", "Stated", "Steps", "Were the first slip"], rows)
    ]


def oracle(m: Metrics) -> Table:
    rows = [
        [name, label, *(decimal(at[key]) for key in ("fixed", "steps", "restart_steps"))]
        for subset, label in SUBSETS.items()
        for name, at in m["oracle_repair"][subset].items()
        if subset != "multi" and at["fixed"] is not None
    ]
    header = ["Localizer", "Traces", "Fixed", "Steps redone", "Steps in a restart"]
    return Table("With a perfect solver (an upper bound that uses labels)", header, rows)


# What the study published: a label, the path to our figure, and its figure.
_PUBLISHED = (
    ("Steps wrong", "step_error_rate", 0.31),
    ("Mean confidence at step 1", "position_mean/1", 0.66),
    ("Mean confidence at step 7", "position_mean/7", 0.96),
    ("Step AUROC, raw", "auroc/raw", 0.73),
    ("Step AUROC, de-trended", "auroc/detrended", 0.75),
    ("Residual at offset -2", "offset_residual/-2", 0.23),
    ("Residual at the first slip", "offset_residual/0", -0.15),
    ("Single-slip: detrended", "localization/single/first/detrended", 0.56),
    ("Single-slip: raw", "localization/single/first/raw", 0.64),
    ("Single-slip: position-prior", "localization/single/first/position-prior", 0.36),
    ("Single-slip: uniform", "localization/single/first/uniform", 0.19),
    ("Multi-slip: detrended", "localization/multi/first/detrended", 0.27),
    ("All erring: detrended", "localization/all/first/detrended", 0.38),
    ("Oracle repair: share fixed", "oracle_repair/fixed", 0.56),
    ("Oracle repair: steps redone", "oracle_repair/steps", 3.8),
    ("Oracle repair: steps in a restart", "oracle_repair/restart_steps", 5.6),
)


def beside_study(m: Metrics, name: str) -> Table:
    rows = []
    for label, path, published in _PUBLISHED:
        *parents, last = path.split("/")
        at: Any = m
        for key in parents:
            at = at[key]
        rows.append([label, f"{published:g}", NONE if at.get(last) is None else f"{at[last]:.3f}"])
    caption = f"Run {name}, beside the study, which ran Qwen3.5-4B on these 600 traces"
    return Table(caption, ["Figure", "Eric Florenzano's", "Computed here"], rows)


def study_alone() -> Table:
    caption = "What the study published, for Qwen3.5-4B on its own 600 traces"
    return Table(
        caption,
        ["Figure", "Eric Florenzano's"],
        [[label, f"{figure:g}"] for label, _, figure in _PUBLISHED],
    )
