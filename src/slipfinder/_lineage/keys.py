"""Which of a job's recorded settings can change its result. It reads records of any release."""

from fnmatch import fnmatch

from slipfinder._files import Json

_ROLES = ("model", "stronger", "checker")
_LOADED = (
    *("config.json", "generation_config.json", "adapter_config.json", "*.safetensors*", "*.py"),
    *("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab*", "merges.txt"),
    *("chat_template*", "*.model", "*.tiktoken", "tekken.json"),
)


def is_loaded(name: str, trust_remote_code: bool) -> bool:
    """Whether this file of a model's folder is read when the model is loaded."""
    return any(fnmatch(name, p) for p in _LOADED if trust_remote_code or p != "*.py")


def keyed_settings(stage: str, params: Json, files: dict[str, str]) -> Json:
    keyed, used = {key: value for key, value in params.items() if value is not None}, dict(files)
    for role in keyed.keys() & _ROLES:
        # An address says where a model is, not what it is. The backend is keyed by its code.
        model = {k: v for k, v in keyed[role].items() if v and k not in ("url", "backend")}
        for path in (path for path in files if path.startswith(f"{role}/")):
            model.pop("name", None)  # a folder is known by its content
            if not is_loaded(path.partition("/")[2], "trust_remote_code" in model):
                del used[path]
        keyed[role] = model
    return {"stage": stage, "params": keyed, "files": used}
