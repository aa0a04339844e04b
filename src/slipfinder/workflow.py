"""What a study's rules import. They hold no logic, so an upgrade seldom has to touch them."""

from typing import Any

from slipfinder._study.tools.folder import RULES_VERSION
from slipfinder._study.tools.rules import RulesPlan, stop


def plan_for(workflow: Any, version: int) -> RulesPlan:
    """The plan of the study in the working folder. `version` is that of the rules which ask."""
    if version < RULES_VERSION:
        stop("this study's rules are of an older slipfinder; run 'slipfinder upgrade'")
    if version > RULES_VERSION:
        stop("this study's rules are of a newer slipfinder; upgrade slipfinder")
    return RulesPlan(workflow)
