"""The prompt as the model gets it."""

import datetime
from contextlib import contextmanager
from dataclasses import replace

import pytest
from support.study import Study
from support.tiny import THINKING_TEMPLATE, load_local, save_tiny, tiny_tokenizer
from transformers.utils import chat_template_utils

from slipfinder._models.base import Prompt
from slipfinder._models.template import render
from slipfinder._tasks import decoder
from slipfinder._tasks.build import draw, make_scaffold, make_task
from slipfinder._tasks.decoder import Decoder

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
    assert render(tokenizer, Prompt.asking("Hello")) == "On 01 January 2025"


def test_the_hash_follows_the_rendered_prompt(tmp_path):
    scaffold, prompts = make_scaffold(make_task({"name": "cyclic"})), []
    for template in (THINKING_TEMPLATE, THINKING_TEMPLATE, "Hi. " + THINKING_TEMPLATE):
        (save_tiny(tmp_path, "qwen3") / "chat_template.jinja").write_text(template)
        decoder = Decoder(load_local(str(tmp_path)), scaffold)
        prompts.append(decoder.model.render(decoder.prompt(scaffold.question)))
    assert prompts[0] == prompts[1] != prompts[2]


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


def test_progress_moves_within_a_batch(tiny_folder, monkeypatch):
    local, task, shown = load_local(tiny_folder), make_task({"name": "cyclic"}), []
    problems = [replace(draw(task, 0, 4, 0), start=str(start)) for start in range(6)]
    local.engine.pass_tokens = 16

    @contextmanager
    def progress(label, total, unit):
        assert total == 24
        yield lambda: shown.append(local.engine.computed)

    monkeypatch.setattr(decoder, "progress", progress)
    Decoder(local, make_scaffold(task)).decode(problems, "shard")
    assert len(shown) == 24
    assert shown[0] < shown[5] < shown[11] < shown[23]  # the first six are all step 1
