"""What a reader should know before relying on a run's figures."""

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json
from slipfinder._report.findings import CHOSEN_HERE, is_recorded_run
from slipfinder._report.words import count, percent

_ESTIMATES = (
    "Its step labels are estimates from rollouts: the step after which the model's chance of "
    "reaching the right answer falls most. A solution with the right answer counts as clean."
)


def caveats(metrics: Metrics, ran: list[Json]) -> list[str]:
    """`ran` has what each of the run's shards recorded."""
    found = [CHOSEN_HERE.replace("that figure", "'calibrated'")] if is_recorded_run(metrics) else []
    if metrics["left_out"]:
        found.append(
            f"Left out as refused, or past the context: {count(metrics['left_out'], 'trace')}."
        )
    if refused := metrics.get("refused"):
        found.append(
            f"Left unchecked or unrepaired, since a model refused: {count(refused, 'trace')}."
        )
    if metrics["cut_off"]:
        found.append(
            f"Cut off by the length limit: {count(metrics['cut_off'], 'solution')}. Each counts as "
            "a wrong answer and is never called clean; the explorer's Ending filter finds them."
        )
    if metrics["ungraded"]:
        found.append(
            f"Could not be graded: {count(metrics['ungraded'], 'solution')}. Each counts as not "
            "right, and has no step label."
        )
    if metrics["labels_are_estimates"]:
        found.append(_ESTIMATES)
    if metrics["unlabelled"] and "no_step_labels" not in metrics["limits"]:
        found.append(
            f"No step label: {count(metrics['unlabelled'], 'trace')}, which no figure about steps "
            f"includes; {metrics['unlabelled_cut_off']:,} of them were cut off."
        )
    if metrics["problems"] < metrics["chains"]:
        found.append(
            "Its {chains:,} traces are {prompts:,} distinct prompts and {problems:,} problems, "
            "so it holds less evidence than its size suggests.".format(**metrics)
        )
    erring = metrics["localization"]["all"]
    if (first := erring["first"]["always-first"] or 0) >= 0.4:
        found.append(f"{percent(first)} of first slips are at step 1, which a guess can exploit.")
    if (
        metrics["has_confidence"]
        and not metrics["limits"]
        and not erring["beats_baseline"]["detrended"]
    ):
        found.append(
            f"The study's method, detrended, finds {percent(erring['first']['detrended'])} of "
            f"first slips and is not shown to be ahead of {erring['strongest_baseline']}."
        )
    for fact in ("dtype", "revision"):
        if len(seen := sorted({str(shard.get(fact)) for shard in ran})) > 1:
            found.append(f"Its shards differ in {fact} ({', '.join(seen)}). Pin it in the params.")
    decoded = [shard for shard in ran if shard.get("stage") != "rollouts"]
    if len(prompts := {str(s.get("prompt_sha256", "unrecorded"))[:12] for s in decoded}) > 1:
        found.append(
            f"Its shards differ in their rendered prompt ({', '.join(sorted(prompts))}). Decode "
            "them again with 'snakemake --forcerun decode'."
        )
    if any(shard.get("dtype") in ("bfloat16", "float16") for shard in ran):
        found.append("It ran in half precision, where rounding moves confidences and near-ties.")
    if (redo := metrics["repair"].get("greedy-redo")) and (flips := redo["fixed"] + redo["broken"]):
        found.append(f"Rounding alone made a greedy redo fix or break {count(flips, 'trace')}.")
    return found


GENERAL_CAVEATS = (
    "Whether a trace has one slip or several is known only from labels. A user has the column for "
    "all erring traces, and has clean traces to tell apart too.",
    "The oracle repairs with a perfect solver. With the same solver, a restart fixes every trace.",
    "Intervals are 95%, from a bootstrap over whole problems. They are not corrected for the "
    "number of comparisons, and they hold each fitted model fixed.",
    "A calibration holds for the model and the kind of problem that it was fitted on.",
)
