"""Which model, and how it is run."""

import re
import shlex
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    field_validator,
    model_validator,
)

from slipfinder._errors import suggest
from slipfinder._files import is_web_address
from slipfinder._settings import AnyCase, ByName, Count, Settings

# Each module's `load(settings, compute)` gives a Model.
BACKENDS = {
    "transformers": "slipfinder._models.local.model",
    "openai": "slipfinder._models.served.model",
}
Named = str | Mapping[str, Any]  # as in params.yaml
_URL = re.compile(
    r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[^@?#\s]*)?(?:\?api-version=[\w.-]+)?"
)
# A flag or a variable that is given a key, other than by a shell's variable.
_SECRET = re.compile(r"""((api[-_]key|hf[-_]token|-hft)[=\s]+|(_KEY|_TOKEN)=)["']?[^\s"'$]""")
_PLACES = ("url", "serve")

_LOADED = (
    *("config.json", "generation_config.json", "adapter_config.json", "*.safetensors*", "*.py"),
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab*", "merges.txt"),
    *("chat_template*", "*.jinja", "*.model", "*.tiktoken", "tekken.json"),
)


def is_loaded(name: str, trust_remote_code: bool) -> bool:
    """Whether this file of a model's folder is read when the model is loaded."""
    return any(fnmatch(name, p) for p in _LOADED if trust_remote_code or p != "*.py")


def _known(name: str) -> str:
    if name not in BACKENDS:
        raise ValueError(f"unknown backend; {suggest(name, BACKENDS)}")
    return name


class LocalSettings(ByName):
    backend: Annotated[str, AfterValidator(_known)] = "transformers"
    revision: str | None = None
    dtype: Annotated[Literal["auto", "float32", "bfloat16", "float16"], AnyCase] = "auto"
    trust_remote_code: bool = False
    hub_kernels: bool = False

    @model_validator(mode="before")
    @classmethod
    def _with_revision(cls, given: Any) -> Any:
        """NAME@REVISION pins a model."""
        given = {"name": given} if isinstance(given, str) else given
        name = given.get("name") if isinstance(given, Mapping) else None
        if not isinstance(name, str) or "@" not in name or Path(name).expanduser().is_dir():
            return given
        name, _, revision = name.rpartition("@")
        if given.get("revision") not in (None, revision):
            raise ValueError("give the revision once: after '@', or as 'revision'")
        return {**given, "name": name, "revision": revision}

    @property
    def folder(self) -> Path | None:
        return path if (path := Path(self.name).expanduser()).is_dir() else None

    def loaded_files(self) -> dict[str, Path]:
        """The files of its folder that are read when it is loaded, by their names there."""
        if not (folder := self.folder):
            return {}
        paths = [*folder.iterdir(), *folder.glob("additional_chat_templates/*")]
        named = {path.relative_to(folder).as_posix(): path for path in sorted(paths)}
        return {
            n: p for n, p in named.items() if p.is_file() and is_loaded(n, self.trust_remote_code)
        }

    @property
    def title(self) -> str:
        """Its name without a path, so that results can move."""
        return self.folder.resolve().name if self.folder else self.name


class AbsentFolder(LocalSettings):
    """A model's folder that is not on this machine. Stored results say what it held."""

    checksums: tuple[tuple[str, str], ...] = Field(exclude=True)  # each file's name, and its own

    @property
    def title(self) -> str:
        return Path(self.name).name


class ServedSettings(ByName):
    backend: Annotated[str, AfterValidator(_known)] = "openai"
    url: str = ""  # empty where each job starts a server of its own
    serve: str | None = None
    revision: str | None = None
    key_env: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$", exclude=True)
    parameters: float | None = Field(default=None, gt=0)  # for costs, since a server does not say
    tokenizer: LocalSettings | None = None
    options: dict[str, JsonValue] = {}

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if bool(self.url) == bool(self.serve):
            raise ValueError("give either 'url', for a running server, or 'serve', to start one")
        return self

    @field_validator("serve")
    @classmethod
    def _is_a_command(cls, command: str | None) -> str | None:
        if command is None:
            return None
        if "{port}" not in command:
            raise ValueError("the command needs {port}, which stands for the port to listen on")
        if _SECRET.search(command):
            raise ValueError("the command is recorded, so pass its secrets in the environment")
        return shlex.join(shlex.split(command))

    @field_validator("options")
    @classmethod
    def _leave_the_prompt(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if ours := options.keys() & {"model", "messages", "prompt", "stream", "n", "api_key"}:
            raise ValueError(f"remove '{min(ours)}', which slipfinder has to set itself")
        return options

    @property
    def title(self) -> str:
        return self.name

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str) -> str:
        if url and not (_URL.fullmatch(url) and is_web_address(url)):
            raise ValueError(
                "give a base URL such as http://localhost:8000/v1, with no password, and no "
                "query but api-version; the key comes from the environment"
            )
        return url


def _where(given: Any) -> str:
    is_placed = isinstance(given, Mapping) and not given.keys().isdisjoint(_PLACES)
    served = is_placed or isinstance(given, ServedSettings)
    return "<ServedSettings>" if served else "<LocalSettings>"


def _without_null_places(given: Any) -> Any:
    if isinstance(given, Mapping):
        return {k: value for k, value in given.items() if value is not None or k not in _PLACES}
    return given


ModelSettings = Annotated[
    Annotated[LocalSettings, Tag("<LocalSettings>")]
    | Annotated[ServedSettings, Tag("<ServedSettings>")],
    Discriminator(_where),
    BeforeValidator(_without_null_places),
]


def on_disk(model: ModelSettings) -> LocalSettings | None:
    """The part of a model that lies in files here: all of it, or a served model's tokenizer."""
    return model if isinstance(model, LocalSettings) else model.tokenizer


def is_same(one: ModelSettings, other: ModelSettings) -> bool:
    """A served model's size only prices it."""
    return one.model_dump(exclude={"parameters"}) == other.model_dump(exclude={"parameters"})


class Compute(Settings):
    """How the work is done. Nothing here is part of a key."""

    device: Annotated[Literal["auto", "cuda", "mps", "cpu"], AnyCase] = "auto"
    kernels: Annotated[Literal["torch", "triton"], AnyCase] = "torch"
    batch_size: Count | None = None
    memory_gb: float | None = Field(default=None, gt=0)
    concurrency: Annotated[Count, Field(le=256)] = 8
    timeout: float = Field(default=600, gt=0)
    gpus: Count = 1  # for a job that starts a server
    job_memory_gb: float = Field(default=16, gt=0)
    job_minutes: Count = 30
    shards_per_job: Count | None = None
    submit_served: bool = False

    def seconds_for(self, tokens: int) -> float:
        """How long to wait for a reply of at most so many."""
        return self.timeout + tokens


class CommandCompute(Compute):
    def seconds_for(self, tokens: int) -> float:
        """Someone is waiting, so --timeout is the whole wait."""
        return self.timeout
