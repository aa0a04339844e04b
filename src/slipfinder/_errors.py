"""What slipfinder raises and warns with."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_HEAVY = {
    *("torch", "transformers", "accelerate", "huggingface_hub", "safetensors", "tokenizers"),
    *("snakemake", "dvc", "pandas", "pyarrow", "matplotlib"),
}


class SlipfinderError(ValueError):
    """A mistake that the user can fix. The message names the place and the cause."""


class NewerFormatError(SlipfinderError):
    """A later release wrote this file."""


class RefusedError(SlipfinderError):
    """A model will not answer this one request. The other traces can go on."""


class TooLongError(RefusedError):
    """A text is past the model's context."""


class FailedError(RefusedError):
    """A server that is otherwise sound gave no usable answer to this one request."""


class TokenLimitError(RefusedError):
    """This request could take the tokens past the user's limit, so it was not made."""


class PendingError(TokenLimitError):
    """This request waits for a batch service to answer it."""


class UnfitModelError(SlipfinderError):
    """A server is down or refuses us, which is no fault of any one trace."""


class NotOfferedError(UnfitModelError):
    """The server has no such endpoint, model or feature."""


class SkippedError(SlipfinderError):
    """A record that holds no reasoning. In a log it is passed over, with a note."""


class NoTurnError(SkippedError):
    """A run that ended before its model said anything. It still counts as a run."""

    category = "no turn"


class SlipfinderWarning(UserWarning):
    """The answer stands, but deserves less trust than usual."""


def lacking(package: str) -> SlipfinderError:
    return SlipfinderError(
        f"this needs {package}, which the light install leaves out; to get everything, run "
        "'pip install .' in slipfinder's checkout"
    )


@contextmanager
def naming_what_to_install() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition(".")[0]) not in _HEAVY:
            raise
        raise lacking(package) from None


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for a word that is not among the known ones."""
    choices = sorted(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{close[0]}'?"
    return f"use one of: {', '.join(choices)}"


def check_version(found: object, newest: int, place: object) -> None:
    """Refuse a stored file that this release cannot be sure to read whole."""
    if not isinstance(found, int):
        raise SlipfinderError(f"{place}: no format version, so slipfinder did not write this")
    if found > newest:
        raise NewerFormatError(
            f"{place}: format version {found} is newer than this slipfinder reads ({newest}); "
            "upgrade slipfinder"
        )
