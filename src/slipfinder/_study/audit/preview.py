"""A run's first prompt, as its model will get it."""

from slipfinder._models.hub import fetch
from slipfinder._models.settings import ServedSettings
from slipfinder._study.declared import Decode
from slipfinder._study.job import Job


def first_prompt(decode: Job[Decode]) -> tuple[str, str]:
    """A shard's first prompt, with any right answer. No weights are loaded, and no server asked."""
    (prompt, answer), named = decode.params.first_prompt(decode), decode.params.model
    model = named.tokenizer if isinstance(named, ServedSettings) else named
    if model is None or not prompt.chat:
        return prompt.transcript(), answer

    from slipfinder._models.template import load_tokenizer, render

    tokenizer = load_tokenizer(fetch(model, weights=False), model.trust_remote_code)
    return render(tokenizer, prompt), answer
