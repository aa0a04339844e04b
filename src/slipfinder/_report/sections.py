"""A run's part of the report, as data that HTML and Markdown both render."""

from typing import NamedTuple

from slipfinder._evaluate.metrics import Metrics
from slipfinder._report import findings, method_table, repair_text, tables, tested
from slipfinder._report.tables import Table
from slipfinder._report.words import by_signal, percent, ranged


class Section(NamedTuple):
    title: str
    figure: str | None
    how_to_read: str
    sentence: str
    tables: list[Table]


def sections(m: Metrics) -> list[Section]:
    def named(section: Section) -> Section:
        title, figure, how, sentence, shown = section
        title, how, sentence = (by_signal(text, m["signal"]) for text in (title, how, sentence))
        return Section(title, figure, how, sentence, [t.by_signal(m["signal"]) for t in shown])

    return list(map(named, _sections(m)))


def _sections(m: Metrics) -> list[Section]:
    """The sections that the data can fill, and last why it cannot fill the others."""
    errs, answers = bool(m["localization"]["all"]["n"]), not m["limits"]
    if m["misread_examples"]:
        how = "Each trace is shown up to its first wrong step."
        why = "The errors are no slips, so no other figure is drawn from them."
        return [
            Section("Example traces", None, how, "", [tables.misread(m)]),
            _trend(m),
            _absent([why]),
        ]
    found, absent = [], []
    if errs:
        compared = method_table.HOW_TO_READ, method_table.sentence(m), method_table.tables(m)
        found += [Section("The methods side by side", None, *compared), _localization(m)]
        if m["localization"]["single"]["n"]:
            found.append(_as_published(m))
    else:
        absent.append(
            "No trace has a labelled error, so there is no first slip to find, and no dip."
        )
    if m["check_names"] and not errs:
        how = "Each check gives a step a number, and sees no label."
        found.append(Section("Checks", None, how, "", [tables.named_checks(m)]))
    if m["has_confidence"]:
        found += [_trend(m), _dip(m)] if errs else [_trend(m)]
    else:
        absent.append(
            "The traces have no confidence, so there is no trend by position, and no dip."
        )
    if answers and m["checks"]:
        how = (
            "Each row is the localizer 'checked', fitted on other problems with only that "
            "evidence. To check only the least sure steps, give a check the row's threshold "
            "as 'below'."
        )
        found.append(Section("With checks", None, how, "", tables.checks(m)))
    elif m["check_names"]:
        absent.append(
            "What each check adds is not measured, since that takes a fit on more errors."
        )
    else:
        absent.append("The run names no checks, so what they add is not measured.")
    if answers:
        found += [_selective(m), _reliability(m)]
    else:
        absent.append("Since the run cannot tell, its verdicts and probabilities are not assessed.")
    if errs or m["repair"]:
        found.append(_repair(m))
    else:
        absent.append(f"Repair is not measured. {m['repair_skipped']}")
    if "tested" in m:
        how = (
            "The known answer is the test, so compare these only with each other. Each line grows "
            "the budget of written tokens; higher and further left is better."
        )
        shown = [tested.table(m)]
        found.append(Section("Repair against a test", "tested", how, tested.sentence(m), shown))
    if m["graded_examples"]:
        how = "The first few solutions that got each grade, with the answer that the grader read."
        found.append(Section("The grader at work", None, how, "", [tables.graded(m)]))
    found += [_absent(absent)] if absent else []
    return [s._replace(tables=[table for table in s.tables if table.rows]) for s in found]


def _absent(reasons: list[str]) -> Section:
    return Section("What is not shown, and why", None, "", " ".join(reasons), [])


def _trend(m: Metrics) -> Section:
    how = (
        "Confidence can drift with position whether or not a step is right. De-trending takes "
        "the solid line away from each step's confidence; what is left is the residual."
    )
    return Section(
        "Confidence by position", "trend", how, findings.trend_sentence(m), tables.trend(m)
    )


def _localization(m: Metrics) -> Section:
    how = (
        "Each method names one step per trace. Light bars use confidence alone, a dark one uses "
        "checks too, and hatched bars guess. Whiskers are 95% intervals; the paired differences "
        "decide who is ahead."
    )
    return Section("Finding the first slip", "localization", how, "", tables.localization(m))


def _as_published(m: Metrics) -> Section:
    how = (
        "These are the two measures of the published study: the step found in traces with just "
        "one slip, and how often the step that is named is any slip at all."
    )
    shares = m["localization"]["all"]["any"]
    best = max(shares, key=lambda name: shares[name] or 0)
    sentence = (
        f"'{best}' most often names some slip, in {percent(shares[best])} of erring traces; "
        f"'detrended' does in {percent(shares['detrended'])}."
    )
    return Section("One slip, and any slip", "as_published", how, sentence, [])


def _dip(m: Metrics) -> Section:
    how = (
        "Traces are lined up at their first slip. If confidence notices the slip, the curve falls "
        "at 0, out of the hatched band that shuffled confidences give."
    )
    figure = "dip" if m["dip"] else None
    return Section("The dip at the slip", figure, how, findings.dip_sentence(m), tables.dip(m))


def _selective(m: Metrics) -> Section:
    how = (
        "Clean traces count here: an answer is a step, or that the trace is clean. A curve that "
        "rises to the left means that the localizer knows when it is guessing."
    )
    return Section("Knowing when to decline", "selective", how, "", tables.selective(m))


def _reliability(m: Metrics) -> Section:
    how = (
        "Steps are grouped by their stated chance of being the first slip. On the diagonal, that "
        "chance can be taken at face value; below it, it is overstated. In the scores, lower "
        "is better."
    )
    keys = "brier", "calibration_error", "risk_coverage_area"
    rows = [[name, *(ranged(at[key]) for key in keys)] for name, at in m["verdicts"].items()]
    header = ["Method", "Brier score of p_clean", "Its calibration error", "Risk-coverage area"]
    shown = [Table("Scores of the probabilities", header, rows), *tables.reliability(m)]
    return Section("Do the probabilities hold?", "reliability", how, "", shown)


def _repair(m: Metrics) -> Section:
    how = (
        "The oracle redoes a trace from the suspect step with a perfect solver. That fixes it "
        "when the suspect is at or before the first slip."
    )
    if not m["repair"]:
        skipped = f"Repair with the model was skipped. {m['repair_skipped']}"
        return Section("Repair", None, how, skipped, [tables.oracle(m)])
    if m["kind"] == "text":
        how = "Higher and further left is better. Cost is the tokens written."
        shown = [*repair_text.equal_tokens(m), repair_text.comparison(m)]
    else:
        how = (
            "Higher and further left is better. Every policy gets the same prefix sharing, and a "
            "stronger model's tokens are priced by its size, where that is known. Repair earns its "
            "place only above voting at the same cost. Policies that use labels cannot be deployed."
        )
        shown = [repair_text.comparison(m), tables.oracle(m)]
    return Section("Repair", "repair", how, _below_the_model(m), [repair_text.policies(m), *shown])


def _below_the_model(m: Metrics) -> str:
    """Why a perfect solver can fix less than the model does, where that is so."""
    oracle, policies = m["repair"].get("oracle"), m["repair"].values()
    if not oracle or all(policy["accuracy"] <= oracle["accuracy"] for policy in policies):
        return ""
    return (
        "The oracle lies below the model's own repair. It gets one try, from the step that the "
        "study's method names, and fixes nothing where that is after the first slip. A policy can "
        "question several steps."
    )
