"""A shard of solutions, cut into steps, for the stages that read one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from slipfinder._models.base import Generate, Model, Passage
from slipfinder._settings import Plugin
from slipfinder._study.declared import Opened, Redo, Shard
from slipfinder._study.job import AnyJob, Job
from slipfinder._study.solutions.passages import read_solutions
from slipfinder._study.solutions.writing import Generating, seed_of
from slipfinder._tasks.grading.answers import Graded
from slipfinder._tasks.grading.graders import grader
from slipfinder._tasks.questions import FREE_TASKS, exact_label, read_questions
from slipfinder._tasks.writers.text import TextWriter, joint_of, steps_of
from slipfinder._trace.text.steps import TextSettings
from slipfinder._trace.trace import CUT_OFF, Trace


class WrittenSolution(NamedTuple):
    trace: Trace  # with no label
    request: Generate
    passage: Passage
    split: str

    def writer(self, model: Model, seed: int = 0, temperature: float = 0.7) -> TextWriter:
        first, joint = self.request._replace(seed=seed), joint_of(self.trace.steps)
        return TextWriter(
            model, self.trace.problem, first, joint, temperature, self.split, self.passage.written
        )

    def graded(self, grade: Callable[[str, str], Graded], reference: str) -> Graded:
        """One that is cut off is neither graded nor right."""
        return grade(self.passage.text, reference) if self.passage.finished else Graded(None, "")


def read_shard(shard: Job[Generating], split: str) -> dict[str, WrittenSolution]:
    asking, questions = read_questions(shard.input("chains"))
    passages, solutions = read_solutions(shard.outputs[0]), {}
    for (name, question), passage in zip(questions.items(), passages, strict=True):
        if passage.refusal:
            continue
        steps = steps_of(passage, TextSettings(split, thinking=True), question)
        doubts = [] if passage.finished else [CUT_OFF]
        if not all(any(token.probability is not None for token in s.tokens) for s in steps):
            doubts.append("Some of its steps have no logprobs.")
        trace = Trace(name, steps, question, doubts=tuple(doubts), kind="text")
        trace = replace(trace, cut_off=not passage.finished)
        solutions[name] = WrittenSolution(
            trace, shard.params.request(asking, name, question), passage, split
        )
    return solutions


class StoredSolutions(Shard):
    split: str

    def open(self, job: AnyJob) -> dict[str, Opened]:
        def writer(solution: WrittenSolution, model: Model, redo: Redo | None = None) -> TextWriter:
            if not redo:
                return solution.writer(model)
            seed = seed_of("repair", redo.seed, solution.trace.id)
            return solution.writer(model, seed, redo.temperature)

        solutions = read_shard(job.upstream("decode")[0], self.split)
        opened = {
            name: Opened(each.trace, partial(writer, each)) for name, each in solutions.items()
        }
        if self.with_answers:
            asked = job.upstream("chains")[0].params.asked()
            for name, each in opened.items():
                opened[name] = each._replace(
                    trace=replace(each.trace, reference=asked[name].answer)
                )
        return opened


class AnsweredSolutions(StoredSolutions):
    grader: Plugin
    has_exact_labels: bool

    def open(self, job: AnyJob) -> dict[str, Opened]:
        questions, grade = job.upstream("chains")[0].params, grader(self.grader)
        task = FREE_TASKS.make(questions.task.model_dump()) if self.has_exact_labels else None
        asked = questions.asked()

        def answered(name: str, opened: Opened) -> Opened:
            texts = [step.text for step in opened.trace.steps]
            return opened._replace(
                passes=lambda text: bool(grade(text, asked[name].answer).is_right),
                is_slip=lambda steps: len(steps) == exact_label(task, asked[name], texts, False),
            )

        return {name: answered(name, each) for name, each in super().open(job).items()}
