"""Which of a job's recorded settings can change its result. It reads records of any release."""

from slipfinder._files import Json
from slipfinder._models.settings import is_loaded

_ROLES = ("model", "stronger", "checker")


def keyed_settings(stage: str, params: Json, files: dict[str, str]) -> Json:
    keyed, used = {key: value for key, value in params.items() if value is not None}, dict(files)
    for role in keyed.keys() & _ROLES:
        # The backend is keyed by its code.
        model = {key: value for key, value in keyed[role].items() if value and key != "backend"}
        url = model.pop("url", "").rstrip("/")
        if url and "revision" not in model:  # by which a user says what a server has, wherever
            model["url"] = url
        holder = model
        if "tokenizer" in model:
            holder = model["tokenizer"] = {k: v for k, v in model["tokenizer"].items() if v}
        for path in (path for path in files if path.startswith(f"{role}/")):
            holder.pop("name", None)  # a folder is known by its content
            if not is_loaded(path.partition("/")[2], "trust_remote_code" in holder):
                del used[path]
        keyed[role] = model
    return {"stage": stage, "params": keyed, "files": used}
