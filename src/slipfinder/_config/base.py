"""What all settings share."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _not_a_flag(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError(f"should be a whole number, not {str(given).lower()}")
    return given


Whole = Annotated[int, BeforeValidator(_not_a_flag)]
AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
Count = Annotated[Whole, Field(ge=1)]
Natural = Annotated[Whole, Field(ge=0)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ByName(Settings):
    """Settings that can be cut short to their name."""

    name: str = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class Plugin(ByName):
    """A built-in class or `module:Class`. Its own constructor checks the other keys."""

    model_config = ConfigDict(extra="allow")
