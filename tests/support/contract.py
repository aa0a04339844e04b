"""For `lint-imports`: hold each stage to the code that it is keyed by."""

from importlinter import Contract, ContractCheck, output

from slipfinder._study.lineage.code import files_of
from slipfinder._study.lineage.contract import FRAME, MAY_IMPORT, allowed


def unkeyed(graph):
    """Each module that a stage reaches, but is not keyed by, with the module that imports it."""
    for entry in MAY_IMPORT:
        keyed = {
            module
            for name in allowed(entry)
            for _, own in files_of(name)
            for module in map(_name, own)
        }
        waiting, seen = [f"slipfinder.{entry}"], {f"slipfinder.{name}" for name in FRAME}
        while waiting:
            importer = waiting.pop()
            for module in graph.find_modules_directly_imported_by(importer) - seen:
                seen.add(module)
                if module in keyed:
                    waiting.append(module)
                elif module.startswith("slipfinder"):
                    yield f"{entry}: {importer} imports {module}"


def _name(path):
    parts = path.with_suffix("").parts
    inner = parts[len(parts) - 1 - parts[::-1].index("slipfinder") :]
    return ".".join(inner).removesuffix(".__init__")


class StageKeys(Contract):
    def check(self, graph, verbose):
        faults = list(unkeyed(graph))
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault)
