"""An output's ancestry, from the records alone, as data, text or Mermaid."""

import json
from collections.abc import Iterator
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import Json, sha256
from slipfinder._study.store.records import all_records


def ancestry(output: Path) -> Json:
    """The records behind `output`, by path, each with what is wrong with it today."""
    records = {path.as_posix(): record for path, record in all_records().items()}
    name = output.as_posix()
    root = next((at for at, r in records.items() if name == at or name in r["outputs"]), None)
    if root is None:
        raise SlipfinderError(
            f"{output}: no record lists this file; give an output of the pipeline, "
            "after 'snakemake' or 'dvc pull'"
        )
    jobs: Json = {}
    waiting = [root]
    while waiting:
        if (at := waiting.pop()) not in jobs and at in records:
            jobs[at] = records[at] | {"faults": list(_faults(records[at], records))}
            waiting += records[at]["needs"]
    return {"version": 1, "output": name, "root": root, "jobs": jobs}


def _faults(record: Json, records: Json) -> Iterator[str]:
    for path, recorded in record["outputs"].items():
        if (found := sha256(Path(path))) != recorded:
            yield f"{'altered' if found else 'missing'}: {path}"
    for need in record["needs"]:
        if need not in records:
            yield f"missing: {need}"
        elif not records[need]["outputs"].items() <= record["inputs"].items():
            yield f"stale: made from an earlier result of {need}"


def as_text(tree: Json) -> str:
    shown: set[str] = set()

    def lines(at: str, lead: str, indent: str, parent: Json) -> Iterator[str]:
        job = tree["jobs"][at]
        yield f"{lead}{job['stage']} {job['name']}" + (" (see above)" if at in shown else "")
        if at in shown:
            return
        shown.add(at)
        needs = [need for need in job["needs"] if need in tree["jobs"]]
        yield from (f"{indent}{'│' if needs else ' '} {line}" for line in _details(job, parent))
        for need in needs:
            fork, below = ("└─ ", "   ") if need == needs[-1] else ("├─ ", "│  ")
            yield from lines(need, indent + fork, indent + below, job["ran"])

    return "\n".join(lines(tree["root"], "", "", {}))


def _details(job: Json, parent: Json) -> Iterator[str]:
    yield from (f"! {fault}" for fault in job["faults"])
    for path, checksum in (job["outputs"] | job["files"]).items():
        yield f"{path}  sha256:{checksum[:12]}"
    yield f"key {job['key'][:12]}, code {job['code'][:12]}"
    if job["params"]:
        yield f"params {json.dumps(job['params'])}"
    ran = {key: value for key, value in job["ran"].items() if value}
    libraries = ran.pop("libraries")
    yield ", ".join(f"{key} {value}" for key, value in ran.items())
    if libraries != parent.get("libraries"):
        yield ", ".join(f"{name} {version}" for name, version in libraries.items())
    for kept in job.get("kept", ()):
        yield f"kept on {kept['at']} from code {kept['code'][:12]}: {kept['reason']}"


def as_mermaid(tree: Json) -> str:
    ids = {at: f"job{number}" for number, at in enumerate(tree["jobs"])}
    lines = ["flowchart LR"]
    for at, job in tree["jobs"].items():
        facts = [job["ran"].get(key) for key in ("revision", "device", "dtype", "slurm_job_id")]
        checksum = next(iter(job["outputs"].values()))
        parts = [f"{job['stage']} {job['name']}", f"sha256:{checksum[:12]}", *facts, *job["faults"]]
        label = "<br>".join(_mermaid_text(str(part)) for part in parts if part)
        lines.append(f'  {ids[at]}["{label}"]')
        lines += [f"  {ids[need]} --> {ids[at]}" for need in job["needs"] if need in ids]
    return "\n".join(lines)


def _mermaid_text(text: str) -> str:
    return "".join(c if c.isalnum() or c in " -_.:/" else f"#{ord(c)};" for c in text)
