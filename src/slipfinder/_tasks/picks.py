"""Other ways through a value's tokens than the greedy one."""

import heapq
from collections.abc import Iterator, Sequence

from slipfinder._models.base import Prompt
from slipfinder._models.driver import Program
from slipfinder._tasks.decoder import Decoder, Pick, greedy
from slipfinder._trace.trace import Step
from slipfinder._trace.values import END, Options

_MOST_RIVALS = 3
_UNSPELLED = 1e-9  # for a value outside a server's top tokens; 0 would claim a proof
_LEAST_RIVAL = 0.01  # a value less likely than this is not worth a check


def support(decoder: Decoder, prompt: Prompt, value: str) -> Program[float]:
    """The model's confidence that `value` comes next."""
    spelled = yield from decoder.value(prompt, _spell(value))
    return spelled.confidence if spelled.value == value else _UNSPELLED


def rivals(tried: Sequence[Step]) -> Iterator[Pick]:
    """Picks that write the likeliest other values. Append each one's step to `tried` in turn."""
    forks = list(_forks(tried[0], after=0))
    for _ in range(_MOST_RIVALS):
        heapq.heapify(forks)
        if not forks or -forks[0][0] < _LEAST_RIVAL:
            return
        _, pieces = heapq.heappop(forks)
        yield _follow(pieces)
        forks += _forks(tried[-1], after=len(pieces))


def _forks(step: Step, after: int) -> Iterator[tuple[float, tuple[str, ...]]]:
    """The beginnings that leave this value's path, each with its probability negated."""
    so_far, pieces = 1.0, list[str]()
    for index, choice in enumerate(step.choices):
        shares = choice.options.softmax()
        for option, piece in enumerate(choice.options.pieces):
            if index >= after and option != choice.taken:
                yield -so_far * shares[option], (*pieces, piece)
        so_far *= shares[choice.taken]
        pieces.append(choice.options.pieces[choice.taken])


def _follow(pieces: Sequence[str]) -> Pick:
    """Take these pieces, and then go on greedily."""
    waiting = iter(pieces)

    def pick(options: Options) -> int:
        piece = next(waiting, None)
        return options.pieces.index(piece) if piece in options.pieces else greedy(options)

    return pick


def _spell(value: str) -> Pick:
    """Write this value, by its likeliest pieces."""
    rest = value

    def pick(options: Options) -> int:
        nonlocal rest
        pieces = [p.removeprefix(" ") if rest == value else p for p in options.pieces]
        fit = [
            index
            for index, piece in enumerate(pieces)
            if (rest.startswith(piece) if options.pieces[index] != END else not rest)
        ]
        taken = max(fit, key=options.log_mass.__getitem__, default=greedy(options))
        rest = rest.removeprefix(pieces[taken])
        return taken

    return pick
