"""What the report says about repair with the real model."""

from slipfinder._evaluate.bootstrap import Estimate, above_zero, below_zero
from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json
from slipfinder._repair.names import Policy
from slipfinder._report.comparison import estimate
from slipfinder._report.methods import of_policy
from slipfinder._report.tables import Table
from slipfinder._report.words import NONE, Bar, Takeaway, count, percent, points, ranged

_QUESTION = "Does repair pay?"


def answer(metrics: Metrics) -> Takeaway:
    policies = metrics["repair"]
    if not (name := Policy.leading(policies)):
        return _unmeasured(metrics)
    ours, none = policies[name], policies["none"]
    gain, voting = estimate(ours, "gain"), ours["over_voting"]
    text = (
        f"The {name} policy takes final accuracy from {percent(none['accuracy'])} to "
        f"{percent(ours['accuracy'])}: {points(gain)}. It fixes {count(ours['fixed'], 'trace')} "
        f"and breaks {ours['broken']:,}"
    )
    # A server that does not count its tokens gives no cost.
    text += f", at {ours['cost'] / none['cost']:.1f} times the cost. " if none["cost"] else ". "
    text += _against_voting(ours, policies)
    redo = metrics.get("equal_tokens", {}).get("policies", {}).get("redo", {})
    if over := redo.get("over_restart"):
        text += f" At equal tokens, a redo against a restart: {points(over)}."
    beside, start = Bar("Without it", none["accuracy"]), ""
    if voting and above_zero(gain):
        beside = Bar("Voting, at the same cost", ours["accuracy"] - voting["value"])
        start = f", from {percent(none['accuracy'])}"
    sentence = f"That is the share of right answers after repair{start}."
    bars = Bar("With repair", ours["accuracy"]), beside
    return Takeaway(_QUESTION, _lead(gain, voting), sentence, text, bars)


def _unmeasured(metrics: Metrics) -> Takeaway:
    oracle = metrics["oracle_repair"]["all"]["first-slip"]
    why = metrics["repair_skipped"] or "Only controls ran."
    if oracle["fixed"] is None:
        return Takeaway(_QUESTION, "Not measured.", why)
    text = (
        f"From the suspect step on, a perfect solver would fix {percent(oracle['fixed'])} of "
        f"erring traces in {oracle['steps']:.1f} steps. From the start, it fixes all in "
        f"{oracle['restart_steps']:.1f}."
    )
    return Takeaway(_QUESTION, "Not measured with the model.", why, text)


def _against_voting(ours: Json, policies: Json) -> str:
    if voting := ours["over_voting"]:
        return f"Against voting at the same cost: {points(voting)}."
    if not (votes := [at for other, at in policies.items() if "vote" in other]):
        return "No vote ran to compare it with."
    best = max(votes, key=lambda at: at["accuracy"])
    return (
        f"No vote cost as much; the best reaches {percent(best['accuracy'])} with "
        f"{best['cost']:.0f} tokens per trace, against {ours['cost']:.0f}."
    )


def _lead(gain: Estimate, voting: Estimate | None) -> str:
    if not above_zero(gain):
        return "No, it does harm." if below_zero(gain) else "Not shown."
    if voting is None:
        return "It raises accuracy."
    if below_zero(voting):
        return "It helps, but voting helps more."
    return "Yes." if above_zero(voting) else "It helps, but is not shown to beat voting."


def policies(metrics: Metrics) -> Table:
    rows = [[name, of_policy(name)] for name in metrics["repair"]]
    return Table("The policies", ["Policy", "What it does"], rows, is_prose=True)


def comparison(metrics: Metrics) -> Table:
    rows = [
        [
            f"{name} (uses labels)" if at["uses_labels"] else name,
            f"{at['accuracy']:.3f}",
            ranged(estimate(at, "gain"), "+"),
            f"{at['fixed']:,}",
            f"{at['broken']:,}",
            percent(at["share_of_steps_checked"]),
            f"{at['steps_redone']:.1f}",
            " + ".join(f"{tokens:.0f}" for tokens in at["tokens_by_model"].values()),
            f"{at['cost']:.0f}",
            ranged(at["over_voting"], "+") if at["over_voting"] and name != "oracle" else NONE,
        ]
        for name, at in metrics["repair"].items()
    ]
    header = ["Policy", "Accuracy", "Gain", "Fixed", "Broken", "Steps checked", "Steps redone"]
    header += ["Tokens by model", "Cost", "Over voting"]
    return Table("With the real model; steps redone, tokens and cost are per trace", header, rows)


def equal_tokens(metrics: Metrics) -> list[Table]:
    if not (equal := metrics.get("equal_tokens")):
        return []
    keys = "gain", "over_vote", "over_restart"
    rows = [
        [kind, ranged(at["accuracy"]), *(ranged(at[key], "+") if at[key] else NONE for key in keys)]
        for kind, at in equal["policies"].items()
    ]
    caption = (
        f"At {equal['tokens']:.0f} tokens written per question, of which the first pass takes "
        f"{equal['first_pass']:.0f}; a dearer policy runs on a share of the questions"
    )
    return [Table(caption, ["Policy", "Accuracy", "Gain", "Over voting", "Over a restart"], rows)]
