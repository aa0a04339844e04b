"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

_TEXT, _MODEL = "Reading free text", "Model"

Model = Annotated[
    str | None,
    Option(
        help="A hub name, NAME@REVISION or a folder. It scores text that has no logprobs.",
        rich_help_panel=_MODEL,
    ),
]
Url = Annotated[
    str | None, Option(help="Base URL of a server that has the model.", rich_help_panel=_MODEL)
]
KeyEnv = Annotated[
    str | None, Option(help="The variable with the server's key.", rich_help_panel=_MODEL)
]
Tokenizer = Annotated[
    str | None,
    Option(help="The served model's, to render its chat template here.", rich_help_panel=_MODEL),
]
Dtype = Annotated[
    str | None, Option(help="auto, float32, bfloat16 or float16.", rich_help_panel=_MODEL)
]
Problem = Annotated[
    str | None, Option(help="The question, for records that lack it.", rich_help_panel=_MODEL)
]
Calibration = Annotated[Path | None, Option(metavar="FILE", help="From 'slipfinder calibrate'.")]
Signal = Annotated[
    str | None,
    Option(help="For text: choices (default), result, new, numbers, signs, all, mean or min."),
]
Split = Annotated[
    str, Option(help="auto, marks, list, paragraphs, lines or sentences.", rich_help_panel=_TEXT)
]
Pattern = Annotated[
    str | None,
    Option(help="A regular expression that matches where a step starts.", rich_help_panel=_TEXT),
]
Thinking = Annotated[
    bool | None,
    Option(
        help="Look in thinking blocks too. By default, only if the answer is a single step.",
        rich_help_panel=_TEXT,
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Check = Annotated[
    list[str] | None,
    Option(
        "--check",
        metavar="NAME",
        help="arithmetic, facts, again, judge, verifier, probe or module:Class; or a mapping as "
        "in the params. Give it once for each check.",
    ),
]
