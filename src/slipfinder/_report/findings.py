"""The report's answers. Every sentence is computed from a run's metrics."""

from typing import NamedTuple

from slipfinder._evaluation.bootstrap import above_zero, below_zero
from slipfinder._evaluation.metrics import Metrics
from slipfinder._files import Json
from slipfinder._report import repair
from slipfinder._report.words import count, decimal, percent, points, ranged, share

ESTIMATES = (
    "Its step labels are estimates from rollouts: the first step after which the model no longer "
    "reaches the right answer. A solution with the right answer counts as clean."
)


class Finding(NamedTuple):
    question: str
    lead: str  # the answer in a few words
    text: str


def findings(metrics: Metrics) -> list[Finding]:
    whose = "the" if metrics["kind"] == "text" else "its own"  # free text may be another's
    question = f"Can this model find {whose} first slip?"
    is_graded = metrics["kind"] == "text" and metrics["answers"]
    answers = [Finding("Are wrong answers noticed?", *_answers(metrics))] if is_graded else []
    if limits := metrics["limits"]:
        cannot = Finding(question, "This run cannot tell.", " ".join(limits.values()))
        pays = [Finding("Does repair pay?", *repair.answer(metrics))] if metrics["repair"] else []
        return [cannot, *answers, *pays]
    return [
        Finding(question, *_finds(metrics)),
        *([Finding("What do checks add?", *_checks(metrics))] if metrics["checks"] else []),
        *answers,
        Finding("When should confidence alone not be trusted?", *_trust(metrics)),
        Finding("Does repair pay?", *repair.answer(metrics)),
    ]


def _finds(metrics: Metrics) -> tuple[str, str]:
    erring = metrics["localization"]["all"]
    baseline, beats = erring["strongest_baseline"], erring["beats_baseline"]
    gain = erring["gain"]["first-slip"]
    if beats["first-slip"]:
        lead, verb = "Yes.", "beats"
    elif beats.get("calibrated"):
        lead, verb = "Only with a calibration.", "is not clearly ahead of"
    elif below_zero(gain):
        lead, verb = "No.", "is behind"
    else:
        lead, verb = "Not shown.", "is not clearly ahead of"
    text = (
        f"From confidence alone and with no labels, first-slip finds it in "
        f"{share(erring['intervals']['first-slip'])} of "
        f"{count(erring['n'], 'erring chain')}. That {verb} the strongest baseline, {baseline} "
        f"at {percent(erring['first'][baseline])}: {points(gain)}."
    )
    if "calibrated" in beats:
        text += (
            f" Calibrated on other problems, it finds {share(erring['intervals']['calibrated'])}: "
            f"{points(erring['calibrated_over_first_slip'])} on first-slip."
        )
    if not above_zero(metrics["null"]["first-slip"]["gain"]):
        lead = "No signal shown." if lead != "Only with a calibration." else lead
        text += " First-slip is not shown to do better than on shuffled confidences."
    return lead, text + " The labels are estimates, from rollouts." * metrics[
        "labels_are_estimates"
    ]


def _answers(metrics: Metrics) -> tuple[str, str]:
    found = metrics["answers"]["first-slip"]
    auroc, wrong = found["auroc"], f"{found['wrong']:,} of {count(metrics['chains'], 'answer')}"
    if auroc["low"] is None or min(found["wrong"], metrics["chains"] - found["wrong"]) < 10:
        return "This run cannot tell.", f"{wrong} are wrong; it takes 10 wrong and 10 right ones."
    return "Yes." if auroc["low"] > 0.5 else "Not shown.", (
        f"{wrong} are wrong. With no labels, {share(found['wrong_called_clean'])} of those are "
        f"called clean, against {share(found['right_called_clean'])} of the right ones. The AUROC "
        f"of p_clean is {ranged(auroc)}."
    )


def _checks(metrics: Metrics) -> tuple[str, str]:
    checks, erring = metrics["checks"], metrics["localization"]["all"]
    assert checks
    gain, verdicts = erring["checked_over_calibrated"], metrics["verdicts"]["checked"]
    lead = "Nothing that is shown."
    if above_zero(gain):
        lead = f"They find {percent(erring['first']['checked'])} of first slips."
    return lead, (
        f"With {', '.join(checks['each'])}, the localizer 'checked' finds "
        f"{share(erring['intervals']['checked'])}: {points(gain)} on confidence alone, for "
        f"{checks['all']['tokens']:.0f} more tokens per chain. It says unclear on "
        f"{percent(1 - verdicts['answered']['value'])} of chains, and its F1 is "
        f"{decimal(verdicts['f1']['value'])}."
    )


def _trust(metrics: Metrics) -> tuple[str, str]:
    plain, subsets = metrics["verdicts"]["first-slip"], metrics["localization"]
    lead = f"When it says unclear: {percent(1 - plain['answered']['value'])} of chains."
    right = plain["right_when_answered"]
    text = (
        ""
        if right["value"] is None
        else f"Its other verdicts are right {share(right)} of the time. "
    )
    if right["value"] is not None and right["value"] < 0.5:
        lead = "Its uncalibrated verdicts are mostly wrong."
        text = f"It says unclear on {percent(1 - plain['answered']['value'])} of chains. {text}"
    text += f"It calls {percent(plain['missed']['value'])} of erring chains clean"
    alarms = plain["false_alarms"]["value"]
    text += "." if alarms is None else f", and sees a slip in {percent(alarms)} of clean ones."
    if subsets["single"]["n"] and subsets["multi"]["n"]:
        single, multi = (percent(subsets[k]["first"]["first-slip"]) for k in ("single", "multi"))
        text += f" It finds {single} of lone slips, and the first of several in {multi}."
    return lead, text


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
        return "Too few chains err to draw the curve."
    at, lowest = dip["0"], min(dip, key=lambda offset: dip[offset]["value"])
    real = below_zero(at) and at["value"] < at["null_low"]
    where = "at the first slip" if lowest == "0" else f"at offset {lowest}, not at the first slip"
    return (
        f"At the first slip the mean residual is {decimal(at['value'], '+')}: "
        f"{'a dip that chance does not explain' if real else 'no clear dip'}. "
        f"The curve is lowest {where}."
    )


def caveats(metrics: Metrics, ran: list[Json]) -> list[str]:
    """`ran` has what each of the run's shards recorded."""
    found = []
    if metrics["left_out"]:
        found.append(
            f"Left out as past the model's context: {count(metrics['left_out'], 'trace')}."
        )
    if metrics["cut_off"]:
        found.append(
            f"Cut off by the length limit: {count(metrics['cut_off'], 'solution')}. Each counts as "
            "a wrong answer and is never called clean; the explorer's Ending filter finds them."
        )
    if metrics["labels_are_estimates"]:
        found.append(ESTIMATES)
    if 0 < metrics["unlabelled"] < metrics["chains"]:
        found.append(
            f"No step label: {count(metrics['unlabelled'], 'trace')}, which no figure about steps "
            "includes."
        )
    if metrics["problems"] < metrics["chains"]:
        found.append(
            "Its {chains:,} chains are {prompts:,} distinct prompts and {problems:,} problems, "
            "so it holds less evidence than its size suggests.".format(**metrics)
        )
    erring = metrics["localization"]["all"]
    if (first := erring["first"]["always-first"] or 0) >= 0.4:
        found.append(f"{percent(first)} of first slips are at step 1, which a guess can exploit.")
    if not metrics["limits"] and not erring["beats_baseline"]["detrended"]:
        found.append(
            f"The study's method, detrended, finds {percent(erring['first']['detrended'])} of "
            f"first slips and is not shown to be ahead of {erring['strongest_baseline']}."
        )
    for fact in ("dtype", "revision"):
        if len(seen := sorted({str(shard.get(fact)) for shard in ran})) > 1:
            found.append(f"Its shards differ in {fact} ({', '.join(seen)}). Pin it in the params.")
    if len(prompts := {str(shard.get("prompt_sha256", "unrecorded"))[:12] for shard in ran}) > 1:
        found.append(
            f"Its shards differ in their rendered prompt ({', '.join(sorted(prompts))}). Decode "
            "them again with 'snakemake --forcerun decode'."
        )
    if any(shard.get("dtype") in ("bfloat16", "float16") for shard in ran):
        found.append("It ran in half precision, where rounding moves confidences and near-ties.")
    if (redo := metrics["repair"].get("greedy-redo")) and (flips := redo["fixed"] + redo["broken"]):
        found.append(f"Rounding alone made a greedy redo fix or break {count(flips, 'chain')}.")
    return found


GENERAL_CAVEATS = (
    "Whether a chain has one slip or several is known only from labels. A user has the column for "
    "all erring chains, and has clean chains to tell apart too.",
    "The oracle repairs with a perfect solver. With the same solver, a restart fixes every chain.",
    "Intervals are 95%, from a bootstrap over whole problems. They are not corrected for the "
    "number of comparisons, and they hold each fitted model fixed.",
    "A calibration holds for the model and the kind of problem that it was fitted on.",
)
