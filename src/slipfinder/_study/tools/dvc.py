"""Give DVC true inputs, and keep dvc.lock in step with what Snakemake has made."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import yaml

from slipfinder import _git
from slipfinder._files import digest, write_text
from slipfinder._study.declared import STAGES
from slipfinder._study.plan import Plan
from slipfinder._study.store.code import PACKAGE, deciding_keys
from slipfinder._study.store.freshness import Freshness

PIPELINE, _INPUTS = Path("dvc.yaml"), Path("workflow/inputs")
_LAST = Path(".snakemake/slipfinder/recorded")
_ALL_PARAMS = "[{params.yaml: null}]"


class DvcStage(NamedTuple):
    stages: tuple[str, ...]  # of the study
    sections: tuple[str, ...]  # of params.yaml, which they or the stages before them read


DVC_STAGES = {
    "decode": DvcStage(("chains", "decode", "rollouts", "score"), ("runs", "decode")),
    "check": DvcStage(("traces", "check"), ("runs", "decode")),
    "localize": DvcStage(("means", "residuals", "localize"), ("runs", "decode", "analysis")),
    "report": DvcStage(
        ("redo", "repair", "figures", "report"), ("runs", "decode", "analysis", "repair")
    ),
}


def describe_inputs(plan: Plan) -> None:
    """Tell DVC what each stage reads. It cannot find installed code, nor what the params name."""
    own = [Path("Snakefile"), *Path().glob("workflow/*.smk"), *deciding_keys()]
    linked = set[Path]()
    for name, stage in DVC_STAGES.items():
        jobs = (job for each in stage.stages for job in plan.stage(each))
        rules = (Path("rules", f"{each}.smk") for each in stage.stages)
        read = [*own, *rules, *(path for job in jobs for path in job.sources)]
        new = {Path(os.path.abspath(path)) for path in read if path.is_file()} - linked
        _link(_INPUTS / name, new)
        linked |= new
    for layout in STAGES.values():  # DVC wants an output even of a stage that has no job here
        Path("results", layout.folder).mkdir(parents=True, exist_ok=True)
    if PIPELINE.is_file():
        text = PIPELINE.read_text()
        if (narrowed := with_params(text, plan.params.given)) != text:
            write_text(PIPELINE, narrowed)


def with_params(pipeline: str, sections: Iterable[str]) -> str:
    """The text of dvc.yaml, with each stage's own sections of params.yaml.

    DVC refuses to name a section that is not there, so such a stage watches the whole file.
    """
    for name, stage in DVC_STAGES.items():
        are_there = set(stage.sections) <= set(sections)
        named = f"[{', '.join(stage.sections)}]" if are_there else _ALL_PARAMS
        line = rf"^(  {name}:\n    cmd: .*\n    params: )\[.*\]$"
        pipeline = re.sub(line, rf"\g<1>{named}", pipeline, flags=re.MULTILINE)
    return pipeline


def _link(folder: Path, files: set[Path]) -> None:
    """Make the folder hold a link to each file. A link's name says nothing of this machine."""
    wanted: dict[str, str] = {}
    for file in sorted(files):
        root = next((at for at in (PACKAGE.parent, Path.cwd()) if file.is_relative_to(at)), None)
        name = "--".join(file.relative_to(root).parts if root else file.parts[-2:])
        while name in wanted:
            name += "+"
        is_inside = file.is_relative_to(Path.cwd())
        wanted[name] = os.path.relpath(file, folder) if is_inside else str(file)
    folder.mkdir(parents=True, exist_ok=True)
    for link in folder.iterdir():
        if link.is_symlink() and wanted.get(link.name) == os.readlink(link):
            del wanted[link.name]
        elif link.name != ".gitignore":
            link.unlink()
    for name, target in wanted.items():
        (folder / name).symlink_to(target)


def record(plan: Plan) -> str | None:
    """Commit the stages up to the first that is not current. Gives why not, if it cannot."""
    describe_inputs(plan)
    if "DVC_STAGE" in os.environ:  # DVC is running this, and records it itself
        return None
    if not (Path(".dvc").is_dir() and PIPELINE.is_file() and _git.git("rev-parse", "--git-dir")):
        return "this is no git and DVC repository, so DVC has no record of the results"
    disk = Freshness(plan.checksums)

    def is_current(name: str) -> bool:
        jobs = (job for stage in DVC_STAGES[name].stages for job in plan.stage(stage))
        return not any(map(disk.fault, jobs))

    def state() -> str:
        patterns = "results/*/*.lineage.json", "results/*/*.list", f"{_INPUTS}/*/*", "*.yaml"
        paths = [*(path for each in patterns for path in Path().glob(each)), Path("dvc.lock")]
        return digest([current, {str(path): plan.checksums(path) for path in paths}])

    current = list(takewhile(is_current, DVC_STAGES))
    if not current or (_LAST.exists() and _LAST.read_text() == state()):
        return None
    if cause := _commit(current):
        return (
            f"DVC has not recorded the results ({cause}); 'dvc repro' records them without "
            "computing anything again"
        )
    write_text(_LAST, state())
    return None


def _commit(stages: list[str]) -> str | None:
    try:
        declared = yaml.safe_load(PIPELINE.read_bytes())["stages"]
    except (yaml.YAMLError, LookupError, TypeError):
        return "dvc.yaml has no stages"
    targets = [stage for stage in stages if stage in declared]
    command = [sys.executable, "-m", "dvc", "commit", "--force", "--no-relink", *targets]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    said = done.stderr.strip().partition("\n")[0].removeprefix("ERROR: ")
    return (said[:200] or "it failed") if done.returncode else None
