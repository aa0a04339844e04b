"""Options that several commands share."""

import functools
import inspect
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from slipfinder._cli.batch_files import batch_files
from slipfinder._cli.terminal import tell_spending
from slipfinder._errors import SlipfinderError

if TYPE_CHECKING:
    from slipfinder._api.scorer import Scorer
    from slipfinder._models.models import Models
    from slipfinder._trace.text.steps import TextSettings

EVIDENCE, OUTPUT = "Evidence", "Output"
_TEXT, _MODEL, _COST = "Reading records", "Model", "Cost"

Model = Annotated[
    str | None,
    Option(
        help="A hub name, NAME@REVISION, a folder, or a mapping as in the params. Checks ask it, "
        "and it scores text that has no logprobs.",
        rich_help_panel=_MODEL,
    ),
]
Url = Annotated[
    str | None, Option(help="Base URL of a server that has the model.", rich_help_panel=_MODEL)
]
KeyEnv = Annotated[
    str | None,
    Option(
        help="The variable with the server's key. Only OpenAI gets one unasked.",
        rich_help_panel=_MODEL,
    ),
]
Tokenizer = Annotated[
    str | None,
    Option(help="The served model's, to render its chat template here.", rich_help_panel=_MODEL),
]
Dtype = Annotated[
    str | None, Option(help="auto, float32, bfloat16 or float16.", rich_help_panel=_MODEL)
]
Problem = Annotated[
    str | None, Option(help="The question, for records that lack it.", rich_help_panel=_TEXT)
]
Calibration = Annotated[
    Path | None,
    Option(metavar="FILE", help="From 'slipfinder calibrate'.", rich_help_panel=EVIDENCE),
]
Signal = Annotated[
    str | None,
    Option(
        help="For text: choices (default), result, new, numbers, signs, all, mean or min.",
        rich_help_panel=EVIDENCE,
    ),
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
AsJson = Annotated[bool, Option("--json", help="Print JSON.", rich_help_panel=OUTPUT)]
Html = Annotated[
    Path | None, Option(metavar="FILE", help="Also write a page.", rich_help_panel=OUTPUT)
]
Check = Annotated[
    list[str] | None,
    Option(
        "--check",
        metavar="NAME",
        help="critic, opinion, scores, arithmetic, facts, again, semantic_entropy, judge, "
        "verifier, probe or module:Class; or a mapping as in the params. Give it once for each.",
        rich_help_panel=EVIDENCE,
    ),
]
Fields = Annotated[
    list[str] | None,
    Option(
        "--field",
        metavar="NAME=PATH",
        help="Where a record's id, problem, text, steps, messages, tools, scores, answer, "
        "reference, group, passed or first_error lies, by JMESPath. With answer, each is graded.",
        rich_help_panel=_TEXT,
    ),
]

FormatName = Annotated[
    str | None,
    Option(
        "--format",
        metavar="NAME",
        help="The records' format, or module:Class for your own. By default, their marks decide.",
        rich_help_panel=_TEXT,
    ),
]
Failed = Annotated[
    bool,
    Option(
        "--failed", help="Every trace is known to have ended wrongly.", rich_help_panel=EVIDENCE
    ),
]
NoCache = Annotated[
    bool, Option("--no-cache", help="Neither reuse replies nor keep them.", rich_help_panel=_COST)
]
DryRun = Annotated[
    bool, Option("--dry-run", help="Call no model; say what it would cost.", rich_help_panel=_COST)
]
TokenLimit = Annotated[
    int | None, Option(min=0, help="Never use more, read and written.", rich_help_panel=_COST)
]


def _seconds(given: float | None) -> float | None:
    if given is not None and not 0 < given < math.inf:
        raise SlipfinderError(f"--timeout takes a number of seconds above 0, not {given:g}")
    return given


Timeout = Annotated[
    float | None,
    Option(
        callback=_seconds,
        help="Seconds to wait for a reply; 600 by default.",
        rich_help_panel=_COST,
    ),
]
Concurrency = Annotated[
    int | None, Option(help="Requests at once; 8 by default.", rich_help_panel=_COST)
]


BatchOut = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Ask no server; write the requests as an OpenAI batch.",
        rich_help_panel=_COST,
    ),
]
BatchIn = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Ask no server; take a batch's results into the cache.",
        rich_help_panel=_COST,
    ),
]
_BATCH_URL = "https://api.openai.com/v1"  # only names a batch's model in the cache


@dataclass(frozen=True, kw_only=True)
class OfModel:
    """The options of every command that can ask a model."""

    model: Model = None
    url: Url = None
    key_env: KeyEnv = None
    tokenizer: Tokenizer = None
    dtype: Dtype = None
    no_cache: NoCache = False
    dry_run: DryRun = False
    token_limit: TokenLimit = None
    timeout: Timeout = None
    concurrency: Concurrency = None
    batch_out: BatchOut = None
    batch_in: BatchIn = None

    @functools.cached_property
    def models(self) -> "Models":
        from slipfinder._models.cache import cache_folder
        from slipfinder._models.meter import Meter
        from slipfinder._models.models import Models
        from slipfinder._models.settings import CommandCompute
        from slipfinder._settings import validated

        given = {"timeout": self.timeout, "concurrency": self.concurrency}
        compute = validated(CommandCompute, {k: v for k, v in given.items() if v is not None})
        cache = cache_folder(not self.no_cache)
        return Models(compute, cache, meter=Meter(self.token_limit), is_dry=self.dry_run)

    def words(self) -> list[str]:
        """The options that were given, as they would be typed."""
        words = []
        for name in inspect.signature(type(self)).parameters:
            value = getattr(self, name)
            flag = "--" + name.removesuffix("s").replace("_", "-")
            if isinstance(value, list):
                words += [word for each in value for word in (flag, each)]
            elif isinstance(value, bool) and value != getattr(type(self), name):
                words.append(flag if value else flag.replace("--", "--no-"))
            elif value != getattr(type(self), name):
                words += [flag, str(value)]
        return words

    def model_settings(self) -> dict[str, Any] | None:
        """The model's settings, as params.yaml would give them."""
        if self.url and not self.model:
            raise SlipfinderError("--url needs --model, the name that the server knows it by")
        if self.model and self.tokenizer and not self.url:
            raise SlipfinderError("--tokenizer goes with --url; a local model has its own")
        keys = "url", "dtype", "key_env", "tokenizer"
        given = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        if self.model is None:
            if unused := given.keys() & {"key_env", "tokenizer"}:
                raise SlipfinderError(
                    f"--{min(unused).replace('_', '-')} goes with --model; for a check's own "
                    f"model, put '{min(unused)}' in its mapping"
                )
            return None
        named = _name_or_mapping(self.model)
        named = named if isinstance(named, dict) else {"name": self.model}
        if twice := [key for key in given if named.get(key, given[key]) != given[key]]:
            raise SlipfinderError(
                f"--{twice[0].replace('_', '-')} conflicts with the '{twice[0]}' inside --model; "
                "give it once"
            )
        is_batched = bool(self.batch_out or self.batch_in)
        return ({"url": _BATCH_URL} if is_batched else {}) | given | named


@dataclass(frozen=True, kw_only=True)
class Shared(OfModel):
    """The options of every command that reads traces."""

    split: Split = "auto"
    pattern: Pattern = None
    thinking: Thinking = None
    problem: Problem = None
    checks: Check = None
    fields: Fields = None
    format: FormatName = None
    failed: Failed = False

    def settings(self) -> "TextSettings":
        from slipfinder._trace.text.steps import text_settings

        fields = dict(map(_field, self.fields or ()))
        return text_settings(
            self.split, self.pattern, self.thinking, self.problem, fields, self.failed, self.format
        )

    def scorer(self, needs_evidence: bool = True) -> "Scorer":
        from slipfinder._api.scorer import Scorer

        checks = list(map(_name_or_mapping, self.checks or ()))
        models = self.models if self.model or self.checks else None  # which are slow to import
        named = self.model_settings()
        return Scorer(named, self.problem, checks, models=models, needs_evidence=needs_evidence)


def _field(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not path.strip():
        raise SlipfinderError(f"--field takes NAME=PATH, as in text=output.content, not '{text}'")
    return name.strip().lower(), path.strip()


def _name_or_mapping(text: str) -> Any:
    """A name, or a mapping as in params.yaml."""
    import yaml

    try:
        return yaml.safe_load(text) if text.lstrip().startswith("{") else text
    except (yaml.YAMLError, ValueError):  # the latter for a date that does not exist
        example = "{name: judge, below: 0.9}"
        raise SlipfinderError(
            f"--check and --model take a name, or YAML like '{example}'"
        ) from None


def with_shared(command: Callable[..., None]) -> Callable[..., None]:
    """Offer each field of the first argument's class as an option, and hand them over as that."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @functools.wraps(command)
    def offering(**given: Any) -> None:
        chosen = first.annotation(**{name: given.pop(name) for name in shared})
        try:
            with batch_files(chosen) if chosen.batch_out or chosen.batch_in else nullcontext():
                command(chosen, **given)
        finally:
            if "models" in vars(chosen):
                tell_spending(chosen.models)

    parameters = [*own, *shared.values()]
    offering.__annotations__ = {each.name: each.annotation for each in parameters}
    offering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return offering
