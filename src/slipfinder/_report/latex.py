"""The table of methods for a paper. It fills the line, or both columns."""

import re
from collections.abc import Mapping

from slipfinder._evaluate.metrics import Metrics
from slipfinder._files import Json, clipped
from slipfinder._report.comparison import label, leading

_SPECIAL = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_SPECIAL |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_OPENING = r"""\begin{table*}[tbp]
\centering\footnotesize\setlength{\tabcolsep}{3pt}
\caption{%s}
\begin{tabularx}{\linewidth}{>{\raggedright\arraybackslash}Xrrrrrlr}
\toprule
Method & Found & Over guess & AUROC & AUPRC & F1 & Labels & Tokens \\
\midrule"""
_CLOSING = "\\bottomrule\n\\end{tabularx}\n\\end{table*}\n"
_KEY = (
    r"Found is the share of first slips that a method names, $\pm$ half its 95\% interval. Over "
    r"guess is its paired gain on the best guess, starred where that holds after a Bonferroni "
    r"correction. AUROC and AUPRC are by step. $\dagger$ published; $\approx$ approximated."
)


def as_latex(runs: Mapping[str, Metrics]) -> str:
    lines = [r"% It needs \usepackage{booktabs,tabularx}."]
    for name, m in leading(runs).items():
        if m["methods"]:
            counts = f"{m['localization']['all']['n']} of {m['chains']} traces err."
            limit = " This run cannot tell: its figures only describe it." if m["limits"] else ""
            if m["signal"] != "confidence":
                limit += f" The rules read {_breakable(m['signal'])} in the place of confidence."
            caption = f"Methods on {_escaped(label(name, runs))}. {counts}{limit} {_KEY}"
            lines += [_OPENING % caption, *map(_line, m["methods"]), _CLOSING]
    return "\n".join(lines) + "\n"


def _line(row: Json) -> str:
    marks = (r"\dagger" if row["is_published"] else "") + (r"\approx" if row["note"] else "")
    name = _breakable(row["method"])
    found, gain = row["first_slips"], row["over_guess"]["value"]
    spread = "" if found["low"] is None else rf" \pm {(found['high'] - found['low']) / 2:.2f}"
    cells = [
        name + (f"$^{{{marks}}}$" if marks else ""),
        f"${found['value']:.2f}{spread}$",
        f"${gain:+.2f}" + ("^*$" if row["beats_guess"] else r"^{\phantom{*}}$"),
        *(_figure(row[key]) for key in ("step_auroc", "step_auprc", "f1")),
        row["labels"],
        f"{row['tokens']['value']:.0f}",
    ]
    return " & ".join(cells) + r" \\"


def _breakable(name: str) -> str:
    """A module's name has no space at which a line could break."""
    return re.sub(r"(:|\\_)", r"\1\\allowbreak{}", _escaped(clipped(name, 60)))


def _figure(estimate: Json | None) -> str:
    return f"{estimate['value']:.2f}" if estimate and estimate["value"] is not None else "--"


def _escaped(text: str) -> str:
    plain = " ".join(text.split())
    return re.sub(r"[\\~^<>|&%$#_{}]", lambda at: _SPECIAL.get(at[0], rf"\{at[0]}"), plain)
