"""Shards of questions of version 1 held the answers too.

This rewrites them as they are made today.
"""

import hashlib
import json
from pathlib import Path

from slipfinder._files import read_json, write_text
from slipfinder._study.solutions.questions import checksums
from slipfinder._study.store import copies
from slipfinder._study.store.copies import place, stored_records
from slipfinder._tasks.questions import Question, questions_file, read_questions


def migrate_shards() -> int:
    """Rewrite each such shard, and the records that name its checksum. Give their number."""
    records, migrated = stored_records(), 0
    for at, shard in records.items():
        if shard["stage"] != "chains" or "dataset" not in shard["params"]:
            continue
        ((path, old),) = shard["outputs"].items()
        copy = copies.intact(Path(path), old)
        if not copy or (stored := read_json(copy, newest=2))["version"] > 1:
            continue
        text, answers = questions_file(*read_questions(copy)), dict[str, str]()
        shard["outputs"] = {path: (new := hashlib.sha256(text.encode()).hexdigest())}
        if not (shard["params"]["dataset"] or shard["params"]["task"]):  # a user's file
            rows = {
                n: Question(q["text"], q["answer"], q["group"])
                for n, q in stored["questions"].items()
            }
            shard["files"], answers = checksums(next(iter(shard["files"])), rows)
        # The shard goes last, so that an interrupted upgrade finds it again.
        for later, record in records.items():
            if record["inputs"].get(path) == old:
                record["inputs"][path] = new
                record["files"] |= answers if record["stage"] == "rollouts" else {}
                _rewrite(later, json.dumps(record, indent=1))
        place(copy, Path(f"{path}.old"), link=False)
        _rewrite(Path(path), text)
        _rewrite(at, json.dumps(shard, indent=1))
        migrated += 1
    return migrated


def _rewrite(path: Path, text: str) -> None:
    write_text(path, text)
    copies.save([path])
