"""Put each verdict on its suspect's own span in a tracing store, in place of any earlier one."""

from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote
from uuid import uuid4

from slipfinder._errors import SlipfinderError
from slipfinder._export.client import Client, NotThereError
from slipfinder._files import clipped, digest
from slipfinder._formats.library.located import Conclusion
from slipfinder._trace.trace import Source

_NAME = "slipfinder"


def _explanation(found: Conclusion) -> str:
    said = "no step needs redoing" if found.verdict == "clean" else f"step {found.suspect}"
    kind = f" ({found.category})" if found.category else ""
    fix = f"Fix: {found.fix}" if found.fix else ""
    return " ".join(filter(None, [f"{found.verdict}: {said}{kind}.", found.reason, fix]))


def _id_of(run: str, source: Source) -> str:
    return digest([_NAME, source.trace_id, run])[:32]


class Phoenix:
    """An annotation belongs to one span, so a run's earlier one is deleted by its identifier."""

    def __init__(self, url: str) -> None:
        homes = "PHOENIX_BASE_URL", "PHOENIX_COLLECTOR_ENDPOINT"
        self._client = Client(url, ["PHOENIX_API_KEY"], homes)

    def send(self, run: str, found: Conclusion, source: Source) -> None:
        identifier = _id_of(run, source)
        earlier = f"span_annotations?name={_NAME}&identifier={identifier}&delete_all=true"
        for project in self._projects:
            self._client.ask("DELETE", f"/v1/projects/{quote(project, safe='')}/{earlier}")
        annotation = {
            "span_id": source.span_id,
            "name": _NAME,
            "identifier": identifier,
            "annotator_kind": "CODE",
            "result": {
                "label": found.verdict,
                "score": found.chance,
                "explanation": _explanation(found),
            },
        }
        self._client.ask("POST", "/v1/span_annotations?sync=true", {"data": [annotation]}, "data")

    @cached_property
    def _projects(self) -> list[str]:
        return list(self._listed_projects())

    def _listed_projects(self) -> Iterator[str]:
        query = ""
        while page := self._client.ask("GET", f"/v1/projects{query}", expects="data"):
            yield from (project["id"] for project in page["data"])
            if not page.get("next_cursor"):
                return
            query = f"?cursor={quote(page['next_cursor'], safe='')}"


class Langfuse:
    """A score replaces one with the same id, name and date. Only an event can set the date."""

    def __init__(self, url: str) -> None:
        keys = "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY"
        self._client = Client(url, keys, ["LANGFUSE_BASE_URL", "LANGFUSE_HOST"])

    def send(self, run: str, found: Conclusion, source: Source) -> None:
        score = {
            "id": _id_of(run, source),
            "traceId": source.trace_id,
            "observationId": source.span_id,
            "name": _NAME,
            "dataType": "CATEGORICAL",
            "value": found.verdict,
            "comment": _explanation(found),
        }
        try:
            path = f"/api/public/v2/scores/{score['id']}"
            made = self._client.ask("GET", path, expects="timestamp")["timestamp"]
        except NotThereError:
            self._client.ask("POST", "/api/public/scores", score, expects="id")
            return
        event = {"id": str(uuid4()), "type": "score-create", "timestamp": made, "body": score}
        answer = self._client.ask("POST", "/api/public/ingestion", {"batch": [event]}, "errors")
        if answer["errors"]:
            raise SlipfinderError(f"the store refuses it: {clipped(str(answer['errors'][0]), 200)}")


STORES: dict[str, type[Phoenix | Langfuse]] = {"phoenix": Phoenix, "langfuse": Langfuse}
