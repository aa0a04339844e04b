"""The prompt as the model gets it."""

import datetime

import pytest
from support.study import Study
from support.tiny import THINKING_TEMPLATE, save_tiny, tiny_tokenizer
from transformers.utils import chat_template_utils

from slipfinder._decoding.decoder import Decoder
from slipfinder._models.local import load_local
from slipfinder._models.template import render_chat
from slipfinder._tasks.build import draw, make_scaffold, make_task

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize("year", [2026, 2031])
def test_a_prompt_never_depends_on_the_clock(monkeypatch, year):
    class Clock(datetime.datetime):
        now = staticmethod(lambda: datetime.datetime(year, 6, 7))

    monkeypatch.setattr(chat_template_utils, "datetime", Clock)
    tokenizer = tiny_tokenizer("digits")
    tokenizer.chat_template = (
        "{% if strftime_now is defined %}{{ 'On ' + strftime_now('%d %B %Y') }}{% endif %}"
    )
    assert tokenizer.apply_chat_template(HELLO, tokenize=False) == f"On 07 June {year}"
    assert render_chat(tokenizer, HELLO) == "On 01 January 2025"


def test_the_hash_follows_the_rendered_prompt(tmp_path):
    scaffold, hashes = make_scaffold(make_task({"name": "cyclic"})), []
    for template in (THINKING_TEMPLATE, THINKING_TEMPLATE, "Hi. " + THINKING_TEMPLATE):
        (save_tiny(tmp_path, "qwen3") / "chat_template.jinja").write_text(template)
        hashes.append(Decoder(load_local(str(tmp_path)), scaffold).prompt_hash())
    assert hashes[0] == hashes[1] != hashes[2]


def test_the_prompt_is_shown_without_weights(tmp_path, cli, monkeypatch):
    study = Study.tiny(tmp_path / "study", save_tiny(tmp_path / "model", "qwen3"))
    (study.folder / "model/model.safetensors").unlink()
    study.set("runs.a.prompt.question", "Mine, from {start}.")
    start = draw(make_task({"name": "totals", "digits": 1}), 0, 3, 0).start
    monkeypatch.chdir(study.folder)
    assert cli("prompt").out.startswith(
        f"<|user|>\nMine, from {start}.<end>\n<|assistant|>\n<think>\n\n</think>\n\n"
        f"Step 1: {start} + "
    )
    assert "no run 'b'" in cli("prompt", "b").err


def test_progress_moves_while_the_chains_run(tiny_folder, monkeypatch):
    shown, task = [], make_task({"name": "cyclic"})
    decoder = Decoder(load_local(str(tiny_folder)), make_scaffold(task))
    monkeypatch.setattr(
        "tqdm.tqdm.update", lambda bar, n=1: bar.disable or shown.append(engine.computed)
    )
    engine = decoder.model.engine
    decoder.decode([draw(task, 0, 4, index) for index in range(2)], "shard")
    assert len(shown) == 8
    assert len(set(shown)) == 4
