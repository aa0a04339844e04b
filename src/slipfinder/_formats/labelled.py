"""The traces of a file that have labels to fit on, or to be scored against."""

import warnings
from collections.abc import Iterable

from slipfinder._errors import SlipfinderError, SlipfinderWarning
from slipfinder._formats.reading import Reading, UnreadError
from slipfinder._trace.trace import Trace


def labelled(read: Iterable[Reading], takes_outcomes: bool = False) -> tuple[list[Trace], int]:
    """The traces with a label, and the number without. A fault stops it: figures would hide one."""
    records, unlabelled, guesses = [], [], 0
    for place, found in read:
        if isinstance(found, UnreadError) and found.is_skipped:
            warnings.warn(f"{found}; it is skipped", SlipfinderWarning, stacklevel=2)
        elif isinstance(found, SlipfinderError):
            raise found
        elif found.label and found.label.is_guess:
            guesses += 1
        elif found.label or (takes_outcomes and found.passed is not None):
            records.append(found)
        else:
            unlabelled.append(place)
    if guesses:
        message = f"{guesses:,} labels are only a localizer's guesses, which count as no labels"
        if not records:
            raise SlipfinderError(message)
        warnings.warn(message, SlipfinderWarning, stacklevel=2)
    if not records:
        outcome = ", or else 'passed'" if takes_outcomes else ""
        raise SlipfinderError(
            f"{''.join(unlabelled[:1]) or 'the input'}: no label; add 'first_error': the first "
            f"wrong step from 1, or null for a clean trace{outcome}. For a 'label' that counts "
            "from 0, give --format processbench"
        )
    if unlabelled:
        total = len(records) + len(unlabelled)
        message = f"{len(unlabelled):,} of {total:,} traces have no label, and are left out"
        warnings.warn(
            f"{message}; the first is at {unlabelled[0]}", SlipfinderWarning, stacklevel=2
        )
    return records, len(unlabelled) + guesses
