"""Python objects, such as an SDK's responses, as the records that a log would hold."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from slipfinder._formats.files.documents import Document, opened

_MOST_LEVELS = 12
_LEAVES = frozenset({str, float, int, bool, type(None)})


def documents_in(source: Any) -> Iterator[Document]:
    value = plain(source)
    if isinstance(value, str):
        value = {"solution": value}
    is_flat = isinstance(value, list) and not all(isinstance(v, dict | list) for v in value)
    return iter([Document("input", value)]) if is_flat else opened("input", value)


def plain(value: Any, levels: int = _MOST_LEVELS) -> Any:
    if not levels:
        return value
    # Nearly all of a response is plain already, so its leaves are spared a call.
    if type(value) is dict:
        return {
            str(key): each if type(each) in _LEAVES else plain(each, levels - 1)
            for key, each in value.items()
        }
    if type(value) is list:
        return [each if type(each) in _LEAVES else plain(each, levels - 1) for each in value]
    if isinstance(value, str | bytes | float | int | None):
        return value
    if hasattr(value, "model_dump"):  # the OpenAI, Gemini, Ollama and LangChain SDKs use pydantic
        return value.model_dump(warnings=False)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return plain(dict(value), levels)
    if isinstance(value, Iterable):
        return plain(list(value), levels)
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()))
    names = [*getattr(value, "__dict__", ()), *slots]  # vLLM's objects have one or the other
    fields = {name: getattr(value, name, None) for name in names if not name.startswith("__")}
    return plain(fields, levels) if fields else value
