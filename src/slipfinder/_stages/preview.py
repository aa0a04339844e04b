"""A run's first prompt, as its model will get it."""

from slipfinder._lineage.job import Job
from slipfinder._models.base import paragraphs
from slipfinder._models.hub import fetch_tokenizer
from slipfinder._tasks.build import draw, make_scaffold, make_task


def first_prompt(decode: Job) -> str:
    """Up to the first value. No weights are loaded, and no server is called."""
    drawn, model = decode.needs[0].params, decode.model()
    task = make_task(drawn["task"])
    scaffold = make_scaffold(task, **drawn["prompt"])
    problem = draw(task, drawn["seed"], drawn["depth"], drawn["start"])
    messages, cue = (
        scaffold.messages(scaffold.ask(problem)),
        scaffold.cue(problem, 1, problem.start),
    )
    if not scaffold.chat:
        return paragraphs(messages) + cue
    if model.get("url"):  # only the server has the template
        return "".join(f"[{m['role']}]\n{m['content']}\n" for m in messages) + f"[assistant]\n{cue}"
    from slipfinder._models.template import load_tokenizer, render_chat

    folder = fetch_tokenizer(model["name"], model["revision"], model["trust_remote_code"])
    tokenizer = load_tokenizer(folder, model["trust_remote_code"])
    return (render_chat(tokenizer, messages) or paragraphs(messages)) + cue
