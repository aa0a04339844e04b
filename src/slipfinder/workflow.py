"""What a study's rules import. They hold no logic, so an upgrade seldom has to touch them."""

from typing import Any

from slipfinder._study.running.scheduling import Scheduler, stop
from slipfinder._study.upkeep.folder import RULES_VERSION


def plan_for(workflow: Any, version: int) -> Scheduler:
    """The plan of the study in the working folder. `version` is that of the rules which ask."""
    if version < RULES_VERSION:
        stop("this study's rules are of an older slipfinder; run 'slipfinder upgrade'")
    if version > RULES_VERSION:
        stop("this study's rules are of a newer slipfinder; upgrade slipfinder")
    return Scheduler(workflow)
