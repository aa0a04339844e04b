"""The jobs that lead to a free-form run's traces."""

from collections.abc import Iterator
from pathlib import Path

from slipfinder._errors import SlipfinderError
from slipfinder._files import digest
from slipfinder._study.datasets import DATASETS
from slipfinder._study.declared import Rollouts
from slipfinder._study.graph import (
    Graph,
    Redoing,
    RunSource,
    Slice,
    at,
    fitting_policies,
    unpriced,
)
from slipfinder._study.job import AnyJob
from slipfinder._study.params import QuestionRun, Writing
from slipfinder._study.solutions.labelling import LabelledSolutions
from slipfinder._study.solutions.opening import AnsweredSolutions, StoredSolutions
from slipfinder._study.solutions.questions import Questions, checksums
from slipfinder._study.solutions.writing import Generating
from slipfinder._study.store.plugin_code import plugin_code
from slipfinder._tasks.files.questions import read_question_file
from slipfinder._tasks.grading.graders import GRADERS
from slipfinder._tasks.questions import FREE_TASKS
from slipfinder._trace.signals.steps import TEXT_SIGNALS


def plan(graph: Graph, name: str, run: QuestionRun) -> RunSource:
    with at("grader"):
        grader = plugin_code(GRADERS, run.grader)
    writing = run.model_dump(include=set(Writing.model_fields))
    writing |= {} if run.temperature else {"seed": 0}  # which greedy text does not depend on
    writing |= {} if run.temperature and run.top_p != 1 else {"top_p": None}
    model, labels = unpriced(run.model), _labels(run)
    generating, reading = Generating(model=model, **writing), StoredSolutions(split=run.split)
    parts, shards, references = [], [], dict[str, str]()
    for questions, answers in _questions(graph, run):
        needs = [questions, graph.add(questions.label, generating, [questions])]
        parts.append(Slice(questions.label, needs, reading, answers))
        shards += needs
        references |= answers | _other_columns(questions)
        if run.labels and labels == "rollouts":
            settings = run.labels.model_dump(exclude={"name"})
            rollouts = Rollouts(model=model, split=run.split, grader=run.grader, **settings)
            shards.append(graph.add(questions.label, rollouts, needs, grader, answers))
    labelled = LabelledSolutions(
        model_name=model.title, split=run.split, grader=run.grader, labels=labels
    )
    traces = graph.add(name, labelled, shards, grader, references)
    policies, signal = fitting_policies(graph, is_free=True), graph.params.analysis.signal
    if "tested-true" in policies and labels != "exact":
        graph.notes.append(f"Run {name} leaves out tested-true, which needs exact labels.")
        policies.remove("tested-true")
    is_exact = labels == "exact"
    answered = AnsweredSolutions(split=run.split, grader=run.grader, has_exact_labels=is_exact)
    redoing = Redoing(policies, {"signal": signal}, parts, None, run.grader)
    redoing = redoing._replace(answered=(answered, grader))
    return RunSource(traces, parts, ("confidence", *TEXT_SIGNALS), redoing)


def _labels(run: QuestionRun) -> str:
    """The kind of step labels that a run gets: by default, exact ones where a task has them."""
    with at("task"):
        can_label = run.task and hasattr(FREE_TASKS.make(run.task.model_dump()), "first_error")
    if run.labels and run.labels.name == "exact" and not can_label:
        raise SlipfinderError("labels: exact ones need a task with first_error; try rollouts")
    return run.labels.name if run.labels else "exact" if can_label else "none"


def _other_columns(shard: AnyJob) -> dict[str, str]:
    """A checksum of the columns that only the analysis reads, if the questions have any."""
    columns = [question.columns for question in shard.params.given.values()]
    return {f"{shard.label}, other columns": digest(columns)} if any(columns) else {}


def _questions(graph: Graph, run: QuestionRun) -> Iterator[tuple[AnyJob, dict[str, str]]]:
    """Each shard; for a user's file, with a checksum of what the model does not see of it."""
    first = Questions(
        prompt=run.prompt, start=0, stop=0, samples=run.samples if run.samples > 1 else None
    )

    def shards(total: int, **settings: object) -> Iterator[Questions]:
        for start, stop in graph.shards(min(total, run.max_questions or total)):
            yield first.model_copy(update={"start": start, "stop": stop, **settings})

    if run.task:
        code = plugin_code(FREE_TASKS, run.task)
        for depth in run.depths:
            for shard in shards(run.chains_per_depth, task=run.task, seed=run.seed, depth=depth):
                yield graph.add(f"d{depth}-{shard.start}", shard, (), code), {}
    elif run.dataset:
        path, _, checksum, total, _ = DATASETS[run.dataset]
        for shard in shards(total, dataset=run.dataset):
            yield graph.add(f"q{shard.start}", shard, files={path: checksum}), {}
    else:
        if not (file := Path(str(run.questions)).expanduser()).is_file():
            raise SlipfinderError(f"questions: there is no file '{run.questions}'")
        read = read_question_file(file, run.fields, run.seed)
        for column, field in read.unread.items():
            graph.notes.append(
                f"Run {graph.run}: the column '{column}' of {file.name} may be part of the "
                f"question, but the model does not see it. To show it, add 'fields: {{{field}: "
                f"{column}}}' to the run; to leave it out, 'fields: {{context: null}}'."
            )
        rows = list(read.questions.items())
        for shard in shards(len(rows), file=file):
            own = dict(rows[shard.start : shard.stop])
            texts, answers = checksums(f"{file.name}, from question {shard.start + 1}", own)
            given = shard.model_copy(update={"given": own})
            yield (
                graph.add(f"q{shard.start}", given, files=texts),
                answers,
            )
