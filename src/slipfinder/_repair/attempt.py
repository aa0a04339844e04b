"""The one driver of repair: for a study, for `solve`, and for a user's own solutions."""

from typing import NamedTuple

from slipfinder._errors import RefusedError
from slipfinder._models.cost import Cost
from slipfinder._models.driver import Program
from slipfinder._repair.case import Case
from slipfinder._repair.loop import Work, repair
from slipfinder._repair.names import Policy
from slipfinder._repair.search import Search, search_by
from slipfinder._repair.strategies import strategy_of


class Attempt(NamedTuple):
    work: Work  # as it was at the start, if the model refused
    search: Search | None  # of a policy with a test
    refusal: RefusedError | None


def attempt(policy: Policy, case: Case, cost: Cost) -> Program[Attempt]:
    """Apply a policy to one trace, and add its tokens to `cost`."""
    search = search_by(policy, case, cost) if policy.sees_answer else None
    strategy = search.strategy if search else strategy_of(policy, case)
    try:
        work = yield from cost.watch(repair(strategy, case.writer, case.steps))
    except RefusedError as refusal:
        return Attempt(Work(case.writer, case.steps), search, refusal)
    return Attempt(work, search, None)
