"""A backend that solves generated stories by reading them, with slips that are known."""

import os
import re
import time
from random import Random

from slipfinder._models.base import Model, Passage
from slipfinder._tasks.stories.wording import FAMILIES
from slipfinder._trace.trace import Token

ASKED = []
SIGNS = {
    template.format("N"): sign
    for family in FAMILIES.values()
    for sign, templates in (("+", family.gains), ("-", family.losses))
    for template in templates
}


def events(question):
    """Each as its sentence, sign and amount. Asides are passed over."""
    sentences = re.findall(r"(?=\S)[^.]*\d[^.]*\.", question)[1:]
    found = ((s, SIGNS.get(re.sub(r"\d+", "N", s)), re.search(r"\d+", s)[0]) for s in sentences)
    return [event for event in found if event[1]]


def habit(question, number):
    """The chance of the wrong sign. Greedily, a sixth of the steps slip."""
    return [0.55, 0.3, 0.001, 0.001, 0.001, 0.001][Random(f"{question}{number}").randrange(6)]


def true_slip(question):
    return next((n + 1 for n, _ in enumerate(events(question)) if habit(question, n) > 0.5), None)


class Teller(Model):
    def render(self, prompt):
        return prompt.paragraphs()

    def describe(self):
        return {"model": "teller", "parameters": 1}

    def generate(self, requests):
        assert "TELLER_FAILS" not in os.environ
        ASKED.extend(requests)
        if log := os.environ.get("TELLER_LOG"):
            time.sleep(float(os.environ.get("TELLER_SECONDS", 0)))
            with open(log, "a") as file:
                file.writelines(f"{request.prompt.messages[-1][1]}\n" for request in requests)
        return [self.passage(request) for request in requests]

    def passage(self, request):
        question, kept = request.prompt.messages[-1][1], request.prompt.prefill
        total = int([re.search(r"\d+", question)[0], *re.findall(r"= (-?\d+)", kept)][-1])
        rng, tokens = Random(f"{request.seed}{kept}"), []
        for number, (sentence, sign, amount) in [*enumerate(events(question))][kept.count("\n") :]:
            chances = {sign: 1 - habit(question, number)}
            chances["+-".replace(sign, "")] = habit(question, number)
            taken = max(chances, key=chances.get)
            if request.temperature:
                (taken,) = rng.choices([*chances], chances.values())
            other = "+-".replace(taken, "")
            tokens += sure(f"{sentence[:-1]}:", f" {total}")
            tokens.append(Token(f" {taken}", chances[taken], ((f" {other}", chances[other]),)))
            total += int(taken + amount)
            tokens += sure(f" {amount}", " =", f" {total}", ".", "\n")
            if request.stop:
                break
        else:
            tokens += sure("The answer is", f" {total}", ".")
        written = tuple(tokens[: request.limit])
        text = "".join(token.text for token in written).removesuffix("\n")
        return Passage(text, written, len(written), len(written), len(written) == len(tokens))


def sure(*texts):
    return [Token(text, 0.999) for text in texts]


def load(settings, compute, **stored):
    return Teller()
