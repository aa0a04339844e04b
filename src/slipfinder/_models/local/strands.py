"""Recurrent states by slot: which are held, and which each run of new tokens reads and writes.

A state cannot be cut back, so a sequence goes on only from a node whose state is held. Those are
the ends of sequences, which are updated in place, and forks, which stay for the next branch.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

ROOT = -1  # in place of a slot, or of a node


class Strand(NamedTuple):
    """New tokens that go on from one prefix, with no fork among them."""

    first: int  # node
    size: int
    reads: int  # state slots
    writes: int


@dataclass
class Kinship:
    """How the nodes of one call descend."""

    slots: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # as slots
    earlier: list[int] = field(default_factory=list)  # the parent as a node, or ROOT if it is held
    ends: set[int] = field(default_factory=set)  # the slots at which a request ends
    forks: set[int] = field(default_factory=set)  # those at which one leaves the cached tree


class States:
    def __init__(self, slots: int) -> None:
        self.held: dict[int, int] = {}  # by the node's slot, the one used longest ago first
        self._free, self._forks = list(range(slots, 0, -1)), set[int]()

    def drop(self, slot: int) -> None:
        self._free.append(self.held.pop(slot))
        self._forks.discard(slot)

    def strands(self, kin: Kinship) -> list[tuple[Strand, int]]:
        """Each strand, with the node that it follows. Empty if their states do not fit."""
        children, stops = Counter(kin.earlier), kin.ends | kin.forks
        firsts = [
            node
            for node, parent in enumerate(kin.earlier)
            if parent == ROOT
            or parent != node - 1
            or children[parent] > 1
            or kin.slots[parent] in stops
        ]
        readers = Counter(kin.parents[node] for node in firsts if kin.earlier[node] == ROOT)
        del readers[ROOT]
        in_place = (
            {slot for slot, count in readers.items() if count == 1} - self._forks - {*kin.slots}
        )
        if not self._make_room(len(firsts) - len(in_place), readers):
            return []
        sources = {slot: self.held.pop(slot) for slot in readers}
        self.held |= {slot: state for slot, state in sources.items() if slot not in in_place}
        written, found = dict[int, int](), []
        for first, stop in pairwise([*firsts, len(kin.slots)]):
            parent, follows = kin.parents[first], kin.earlier[first]
            reads = sources.get(parent, 0) if follows == ROOT else written[parent]
            writes = reads if parent in in_place else self._free.pop()
            written[kin.slots[stop - 1]] = writes
            found.append((Strand(first, stop - first, reads, writes), follows))
        for slot in written.keys() & self.held.keys():  # computed again, for its logits
            self.drop(slot)
        self.held |= written
        self._forks |= (written.keys() - kin.ends) | (sources.keys() - in_place)
        return found

    def _make_room(self, needed: int, readers: Counter[int]) -> bool:
        if (short := needed - len(self._free)) <= 0:
            return True
        if len(idle := [slot for slot in self.held if slot not in readers]) < short:
            return False
        for slot in idle[:short]:
            self.drop(slot)
        return True


def waves_of(strands: list[tuple[Strand, int]], start: int, stop: int) -> list[list[Strand]]:
    """The strands' parts within one pass. Each wave needs only the states of those before it."""
    waves, depth_of = list[list[Strand]](), dict[int, int]()
    for (first, size, reads, writes), follows in strands:
        if (begin := max(first, start)) >= (end := min(first + size, stop)):
            continue
        depth = depth_of[end - 1] = depth_of.get(follows, -1) + 1
        if depth == len(waves):
            waves.append([])
        waves[depth].append(
            Strand(begin - start, end - begin, reads if begin == first else writes, writes)
        )
    return waves
