"""A study folder, driven through the real commands."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml

import slipfinder
from slipfinder._study.tools.folder import make_study

ANALYSIS = Counter(["means", "residuals", "localize", "repair", "figures", "report"])
AFTER_DECODE = ANALYSIS + Counter(["traces"])


class Study:
    def __init__(self, folder, tools=Path(sys.executable).parent):
        self.folder = folder
        # Tests run side by side, and a model's threads crawl when they have to share cores.
        profile = folder / "profiles/default/config.yaml"
        profile.write_text(profile.read_text().replace("cores: all", "cores: 1"))
        self.env = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
        self.env |= {f"GIT_{who}_NAME": "test" for who in ("AUTHOR", "COMMITTER")}
        self.env |= {f"GIT_{who}_EMAIL": "test@example.org" for who in ("AUTHOR", "COMMITTER")}
        self.env |= {"DVC_SITE_CACHE_DIR": str(folder.parent / "dvc-site"), "DVC_NO_ANALYTICS": "1"}
        if "teller" in (folder / "params.yaml").read_text():
            support = Path(__file__).parent
            paths = str(support / "site"), str(support.parent), os.environ.get("PYTHONPATH")
            self.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            self.env["TELLER_LOG"] = str(folder.parent / "asked.txt")

    @classmethod
    def told(cls, folder):
        """Two shards of stories on the scripted model, which logs each question that it gets."""
        make_study(folder, "smoke")
        (folder / "model").mkdir()
        for name in ("config.json", "model.safetensors"):
            (folder / "model" / name).write_text("{}")
        run = {"model": {"name": "model", "backend": "teller"}, "task": "stories", "depths": [3]}
        params = {"runs": {"a": run | {"chains_per_depth": 4}}, "decode": {"shard_size": 2}}
        params |= {"analysis": {"resamples": 100}, "compute": {"device": "cpu"}}
        (folder / "params.yaml").write_text(yaml.safe_dump(params))
        return cls(folder)

    def asked(self):
        log = Path(self.env["TELLER_LOG"])
        return Counter(log.read_text().splitlines() if log.exists() else [])

    @classmethod
    def tiny(cls, folder, model):
        """Two shards on a random-weight model that lies inside the study."""
        make_study(folder, "smoke")
        shutil.rmtree(folder / ".git")  # which spares DVC's record after each run
        shutil.copytree(model, folder / "model")
        run = {
            "model": {"name": "model", "dtype": "float32"},
            "task": {"name": "totals", "digits": 1},
        }
        run |= {"depths": [3], "chains_per_depth": 8}
        params = {"runs": {"a": run}, "decode": {"shard_size": 4}, "analysis": {"resamples": 100}}
        params |= {"compute": {"device": "cpu"}}
        (folder / "params.yaml").write_text(yaml.safe_dump(params))
        return cls(folder)

    def own_package(self):
        """A copy of slipfinder for this study to edit."""
        package = self.folder.parent / "code" / "slipfinder"
        shutil.copytree(Path(slipfinder.__file__).parent, package, dirs_exist_ok=True)
        paths = str(package.parent), self.env.get("PYTHONPATH")
        self.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        return package

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, start_new_session=True, **pipes
        )

    def run(self, *command, status=0):
        with self.start(*command) as process:
            output = process.communicate()[0]
        assert process.returncode == status, output
        return output

    def jobs(self, *command):
        """How many jobs of each rule the command ran."""
        rules = re.findall(
            r"Finished jobid: \d+ \(Rule: (\w+)\)", self.run(*command or ["snakemake"])
        )
        return Counter(rule for rule in rules if not rule.startswith(("all", "download")))

    def computed(self, *command):
        """How many shards of logits the command computed, and did not only put in place."""

        def records():
            paths = self.folder.glob("**/logits/*.lineage.json")
            return {path.read_text() for path in paths}

        before = records()
        self.run(*command or ["snakemake"])
        return len(records() - before)

    def planned(self):
        """How many jobs of each rule Snakemake would run."""
        rules = re.findall(r"^(?:local)?rule (\w+):", self.run("snakemake", "-n"), re.MULTILINE)
        return Counter(rule for rule in rules if not rule.startswith(("all", "download")))

    def set(self, key, value):
        at = params = yaml.safe_load((self.folder / "params.yaml").read_text())
        *parents, last = key.split(".")
        for parent in parents:
            at = at.setdefault(parent, {})
        at[last] = value
        (self.folder / "params.yaml").write_text(yaml.safe_dump(params))

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--message", "results")
        return self.run("git", "rev-parse", "HEAD").strip()

    def shards(self):
        return sorted(self.folder.glob("results/logits/*.safetensors"))

    def read(self, path):
        return (self.folder / path).read_text()


def append(path, text):
    path.write_text(path.read_text() + text)
