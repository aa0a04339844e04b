"""What all settings share."""

from collections.abc import Iterator
from typing import Annotated, Any, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from slipfinder._errors import SlipfinderError, suggest


def _not_a_flag(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError(f"should be a whole number, not {str(given).lower()}")
    return given


Whole = Annotated[int, BeforeValidator(_not_a_flag)]
AnyCase = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
Count = Annotated[Whole, Field(ge=1)]
Natural = Annotated[Whole, Field(ge=0)]
KeyPath = tuple[str | int, ...]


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


def validated(kind: Any, given: object) -> Any:
    """Check settings that come as arguments, and not in a file."""
    try:
        return TypeAdapter(kind).validate_python(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = "".join(f"{part}: " for part in untagged(error["loc"]))
        raise SlipfinderError(key + cause_of(error, kind)) from None


def cause_of(error: ErrorDetails, root: Any) -> str:
    """What is wrong with a setting, in a user's words. `root` is the type that was validated."""
    last = str(error["loc"][-1]) if error["loc"] else ""
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key; {suggest(last, _keys_at(root, error['loc'][:-1]))}"
        case "missing":
            return f"add the key '{last}'"
        case "value_error":
            return error["msg"].removeprefix("Value error, ")
        case "string_pattern_mismatch":
            if last == "key_env":  # not echoed, in case it is the key itself
                return "give the name of an environment variable, in capitals"
            return "name it with up to 64 letters, digits, '-' and '_'"
        case "model_type" | "dict_type":
            return f"should hold indented keys, not {error['input']!r:.60}"
    return f"{error['msg'].removeprefix('Input ')}, not {error['input']!r:.60}"


def untagged(place: KeyPath) -> KeyPath:
    """The keys without the tags, such as <TaskRun>, that say which member of a union was tried."""
    return tuple(part for part in place if not str(part).endswith(("Run>", "Settings>")))


def _keys_at(root: Any, place: KeyPath) -> list[str]:
    members = list(_models_in(root))
    for part in place:
        if tagged := [model for model in members if part == f"<{model.__name__}>"]:
            members = tagged
        elif len(members) == 1 and (field := members[0].model_fields.get(str(part))):
            members = list(_models_in(field.annotation)) or members
    return list(members[0].model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
