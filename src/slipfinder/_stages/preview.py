"""A run's first prompt, as its model will get it."""

from slipfinder._config.models import ServedSettings
from slipfinder._lineage.job import Job
from slipfinder._models.base import Prompt
from slipfinder._models.hub import fetch
from slipfinder._stages.stages import Chains, Decode
from slipfinder._tasks.build import draw, make_scaffold, make_task


def first_prompt(decode: Job[Decode]) -> str:
    """Up to the first value. No weights are loaded, and no server is called."""
    drawn: Chains = decode.needs[0].params
    task, model = make_task(drawn.task.model_dump()), decode.params.model
    scaffold = make_scaffold(task, **drawn.prompt)
    problem = draw(task, drawn.seed, drawn.depth, drawn.start)
    cue = scaffold.cue(problem, 1, problem.start)
    prompt = Prompt(scaffold.messages(scaffold.ask(problem)), cue, scaffold.chat)
    if isinstance(model, ServedSettings) or not prompt.chat:
        return prompt.transcript()
    from slipfinder._models.template import load_tokenizer, render

    return render(load_tokenizer(fetch(model, weights=False), model.trust_remote_code), prompt)
