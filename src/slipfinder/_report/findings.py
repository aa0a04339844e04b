"""The report's answers. Every sentence is computed from a run's metrics."""

from functools import partial

from slipfinder._evaluate.bootstrap import Estimate, above_zero, below_zero
from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json
from slipfinder._report import repair_text
from slipfinder._report.methods import GUESSES
from slipfinder._report.words import (
    Bar,
    Takeaway,
    by_signal,
    count,
    decimal,
    percent,
    points,
    ranged,
    share,
)
from slipfinder._trace.trace import PUBLISHED_RUN

_MOST_UNGRADED = 0.2  # of the solutions; past it, the report warns
CHOSEN_HERE = (
    "The calibration's features were chosen on this very run, so that figure is about two points "
    "too high for new problems."
)


def findings(metrics: Metrics) -> list[Takeaway]:
    named = partial(by_signal, signal=metrics["signal"])
    return [
        found._replace(
            sentence=named(found.sentence),
            text=named(found.text),
            bars=tuple(bar._replace(label=named(bar.label)) for bar in found.bars),
        )
        for found in _findings(metrics)
    ]


def _findings(metrics: Metrics) -> list[Takeaway]:
    is_text = metrics["kind"] == "text" or not metrics["has_confidence"]  # which may be another's
    question = f"Can this model find {'the' if is_text else 'its own'} first slip?"
    question = question if metrics["has_confidence"] else "Can the checks find the first slip?"
    answers = [_answers(metrics)] if is_text and metrics["answers"] else []
    if metrics["ungraded"] > _MOST_UNGRADED * metrics["chains"]:
        answers.insert(0, _unread(metrics))
    if metrics["saw_answer"]:
        answers.append(_told(metrics))
    if silent := ", ".join(metrics["silent_checks"]):
        said = f"These checks returned nothing for any step, so they add nothing here: {silent}."
        answers.append(Takeaway("Did every check answer?", "No.", said))
    if metrics["recovered_counted"]:
        answers.append(_recovered(metrics))
    if limits := metrics["limits"]:
        first, _, rest = " ".join(limits.values()).partition(". ")
        cannot = Takeaway(question, "This run cannot tell.", first.rstrip(".") + ".", rest)
        return [cannot, *answers, *([repair_text.answer(metrics)] if metrics["repair"] else [])]
    return [
        _finds(question, metrics),
        *([_saved(metrics)] if metrics["calibration"] else []),
        *([_checks(metrics)] if metrics["checks"] else []),
        *(_own(n, metrics) for n in metrics["localization"]["all"].get("own_over_built_in", ())),
        *answers,
        _trust(metrics),
        repair_text.answer(metrics),
    ]


def is_recorded_run(metrics: Metrics) -> bool:
    return metrics["dataset"] == PUBLISHED_RUN and not metrics["calibration"]


def _leading(metrics: Metrics) -> tuple[str, str]:
    """The method that the report leads with, and what it goes by."""
    if metrics["has_confidence"]:
        return "first-slip", "confidence"
    return metrics["label_free"], "checking"


def _finds(question: str, metrics: Metrics) -> Takeaway:
    erring = metrics["localization"]["all"]
    baseline, beats = erring["strongest_baseline"], erring["beats_baseline"]
    method, evidence = _leading(metrics)
    gain, found = erring["gain"][method], erring["intervals"]
    if beats[method]:
        lead, verb = "Yes.", "beats"
    elif beats.get("calibrated"):
        lead, verb = "Only with a calibration.", "is not clearly ahead of"
    elif below_zero(gain):
        lead, verb = "No.", "is behind"
    else:
        lead, verb = "Not shown.", "is not clearly ahead of"
    text = (
        f"With no labels, {evidence} finds it in {share(found[method])} of "
        f"{count(erring['n'], 'erring trace')}. That {verb} the best guess, {GUESSES[baseline]}, "
        f"at {percent(erring['first'][baseline])}: {points(gain)}."
    )
    if "calibrated" in beats and metrics["has_confidence"] and not metrics["calibration"]:
        text += (
            f" Calibrated on other problems, it finds {share(found['calibrated'])}, "
            f"a change of {points(erring['calibrated_over_first_slip'])}."
        ) + (f" {CHOSEN_HERE}" if is_recorded_run(metrics) else "")
    if metrics["has_confidence"] and not above_zero(metrics["null"]["first-slip"]["gain"]):
        lead = "No signal shown." if lead != "Only with a calibration." else lead
        text += " It is not shown to do better than on shuffled confidences."
    text += " The labels are estimates, from rollouts." if metrics["labels_are_estimates"] else ""
    bars: tuple[Bar, ...] = (
        _bar(f"{evidence.capitalize()} alone", found[method]),
        _bar(f"The best guess, {GUESSES[baseline]}", found[baseline]),
    )
    sentence = f"That is how often {evidence} points at the first wrong step, in traces that err."
    if not beats[method] and beats.get("calibrated"):  # the headline's figure is the first bar's
        bars = (_bar("Calibrated", found["calibrated"]), *bars)
        sentence = sentence.replace(f"often {evidence}", "often calibrated confidence")
    elif f1 := _f1(metrics, method):
        sentence += (
            f"{f1} F1 is the harmonic mean of the shares of erring and of clean traces that it "
            f"gets right."
        )
    return Takeaway(question, lead, sentence, text, bars)


def _f1(metrics: Metrics, method: str) -> str:
    f1 = next((row["f1"] for row in metrics["methods"] if row["method"] == method), None)
    said = " Counting clean traces too, with a fitted threshold its F1 is {}."
    return said.format(ranged(f1)) if f1 and f1["value"] is not None else ""


def _own(name: str, metrics: Metrics) -> Takeaway:
    erring = metrics["localization"]["all"]
    best, gain = erring["strongest_built_in"], erring["own_over_built_in"][name]
    lead = "Yes." if above_zero(gain) else "No." if below_zero(gain) else "Not shown."
    sentence = f"That is how often {name} finds the first slip: {points(gain)} on {best}, paired."
    found = erring["intervals"]
    bars = _bar("Yours", found[name]), _bar(f"The best built in, {best}", found[best])
    return Takeaway("Does your localizer beat ours?", lead, sentence, "", bars)


def _bar(label: str, estimate: Estimate) -> Bar:
    return Bar(label, estimate["value"] or 0)


def _saved(metrics: Metrics) -> Takeaway:
    name = "checked" if "checked" in metrics["verdicts"] else "calibrated"
    erring, verdicts = metrics["localization"]["all"], metrics["verdicts"][name]
    found, held = erring["intervals"], verdicts["set_coverage"]
    lead = "It beats the best guess." if erring["beats_baseline"][name] else "Not shown."
    if held["high"] is not None and held["high"] < metrics["coverage"]:
        lead = "No: its candidates miss too often."
    text = (
        f"It finds {share(found[name])} of first slips. Its candidates hold {share(held)}, against "
        f"an aim of {percent(metrics['coverage'])}, and its F1 is {ranged(verdicts['f1'])}. "
        "That is a fair test only if it was fitted on other problems."
    )
    bars = _bar("The calibration", found[name]), _bar("Confidence alone", found["first-slip"])
    sentence = "That is how often the saved calibration finds the first slip in these labels."
    return Takeaway("Does the calibration hold here?", lead, sentence, text, bars)


def _told(metrics: Metrics) -> Takeaway:
    sentence = (
        f"For {count(metrics['saw_answer'], 'trace')}, a check saw the known answer, or the trace "
        "was known to have failed. These figures do not hold where that is not known."
    )
    return Takeaway("Did anything see the answer?", "Yes.", sentence)


def _recovered(metrics: Metrics) -> Takeaway:
    sentence = (
        f"These labels mark the first error of any kind. So in "
        f"{count(metrics['recovered_counted'], 'trace')}, "
        "an error that was put right later is scored as the slip, where 'locate' passes over it."
    )
    return Takeaway("Do errors that were put right count?", "Yes.", sentence)


def _unread(metrics: Metrics) -> Takeaway:
    sentence = (
        f"No answer could be read in {metrics['ungraded']:,} of "
        f"{count(metrics['chains'], 'solution')}, so the accuracy may be far too low."
    )
    advice = "Look at the graded solutions below. Ask for a fixed form, or name your own grader."
    return Takeaway("Can the grades be trusted?", "No.", sentence, advice)


def _answers(metrics: Metrics) -> Takeaway:
    question, found = "Are wrong answers noticed?", metrics["answers"][metrics["label_free"]]
    auroc, wrong = found["auroc"], f"{found['wrong']:,} of {count(metrics['chains'], 'answer')}"
    right = metrics["chains"] - metrics["ungraded"] - found["wrong"]
    if auroc["low"] is None or min(found["wrong"], right) < 10:
        why = f"{wrong} are wrong; it takes 10 wrong and 10 right ones."
        return Takeaway(question, "This run cannot tell.", why)
    missed, passed = found["wrong_called_clean"], found["right_called_clean"]
    text = (
        f"{wrong} are wrong. With no labels, {share(missed)} of those are called clean, against "
        f"{share(passed)} of the right ones. The AUROC of p_clean is {ranged(auroc)}."
    )
    lead = "Not shown."
    if auroc["low"] > 0.5:
        is_told_apart = (missed["high"] or 0) < (passed["low"] or 0)
        lead = "Yes." if is_told_apart else "By p_clean, but not by the verdict."
    bars = _bar("Wrong answers", missed), _bar("Right answers", passed)
    return Takeaway(question, lead, "That is how often a wrong answer is called clean.", text, bars)


def _checks(metrics: Metrics) -> Takeaway:
    checks, erring = metrics["checks"], metrics["localization"]["all"]
    assert checks
    gain, verdicts = erring["checked_over_calibrated"], metrics["verdicts"]["checked"]
    found = erring["intervals"]
    prior = "confidence" if metrics["has_confidence"] else "position"
    text = (
        f"Fitted on other problems, {prior} with the checks ({', '.join(checks['each'])}) finds "
        f"{share(found['checked'])}: {points(gain)} on fitted {prior} alone, for "
        f"{checks['all']['tokens']:.0f} more tokens per trace. It says unclear on "
        f"{percent(1 - verdicts['answered']['value'])} of traces."
    )
    bars = (
        _bar("Fitted, with checks", found["checked"]),
        _bar("Fitted, without them", found["calibrated"]),
    )
    sentence = "That is how often the first slip is found with further checks on each step."
    sentence += _f1(metrics, "checked")
    return Takeaway(
        "Do checks help?", "Yes." if above_zero(gain) else "Not shown.", sentence, text, bars
    )


def _trust(metrics: Metrics) -> Takeaway:
    question = "Can its verdicts be trusted?"
    method, evidence = _leading(metrics)
    plain, subsets = metrics["verdicts"][method], metrics["localization"]
    right, unclear = plain["right_when_answered"], 1 - plain["answered"]["value"]
    if right["value"] is None:
        return Takeaway(question, "It gives none.", "It says unclear on every trace.")
    text = (
        f"It says unclear on {percent(unclear)} of traces. Its other verdicts are right "
        f"{share(right)} of the time."
    )
    if (clean := plain["clean_is_right"])["value"] is not None:
        called = percent(plain["called_clean"]["value"])
        text += f" It calls {called} clean, of which {share(clean)} are."
    if (erring := plain["slip_has_an_error"])["value"] is not None:
        called = percent(plain["called_slip"]["value"])
        text += f" It sees a slip in {called}, of which {share(erring)} have an error."
    if subsets["single"]["n"] and subsets["multi"]["n"]:
        single, multi = (percent(subsets[k]["first"][method]) for k in ("single", "multi"))
        text += f" It finds {single} of lone slips, and the first of several in {multi}."
    lead = "No." if right["value"] < 0.5 else "In part." if right["value"] < 0.8 else "Mostly."
    bars = _bar("Right when it decides", right), Bar("Traces that it decides", 1 - unclear)
    sentence = f"That is how often {evidence} alone is right, when it names a step or says clean."
    return Takeaway(question, lead, sentence, text, bars)


def trend_sentence(metrics: Metrics) -> str:
    means, auroc = list(metrics["position_mean"].values()), metrics["auroc"]
    text = (
        f"Mean confidence is {decimal(means[0])} at step 1 and {decimal(means[-1])} at step "
        f"{len(means)}"
    )
    errors = metrics["step_error_rate"]
    text += "." if errors is None else f"; {percent(errors)} of judged steps are wrong."
    if auroc["raw"] is None:
        return text
    return (
        f"{text} Confidence tells right steps from wrong ones with an AUROC of "
        f"{decimal(auroc['raw'])}, or {decimal(auroc['detrended'])} de-trended; 0.50 is chance."
    )


def dip_sentence(metrics: Metrics) -> str:
    dip: Json = metrics["dip"]
    if "0" not in dip:
        return "Too few traces err to draw the curve."
    at, lowest = dip["0"], min(dip, key=lambda offset: dip[offset]["value"])
    real = below_zero(at) and at["value"] < at["null_low"]
    where = "at the first slip" if lowest == "0" else f"at offset {lowest}, not at the first slip"
    return (
        f"At the first slip the mean residual is {decimal(at['value'], '+')}: "
        f"{'a dip that chance does not explain' if real else 'no clear dip'}. "
        f"The curve is lowest {where}."
    )
