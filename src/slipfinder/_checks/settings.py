"""How params, or a command's options, name a check."""

from typing import Annotated

from pydantic import AfterValidator, Field

from slipfinder._models.settings import ModelSettings
from slipfinder._settings import Count, Plugin


class CheckSettings(Plugin):
    model: ModelSettings | None = None  # by default, the run's
    below: float | None = Field(default=None, gt=0, le=1)  # only steps of a lower confidence
    most: Count | None = None  # steps of a trace, the least sure first

    @property
    def plugin(self) -> Plugin:
        """What the check's own constructor gets."""
        return Plugin(name=self.name, **self.model_extra or {})


def _each_once(checks: list[CheckSettings]) -> list[CheckSettings]:
    if len({check.name for check in checks}) < len(checks):
        raise ValueError("list each check once")
    return checks


Checks = Annotated[list[CheckSettings], AfterValidator(_each_once)]
