"""nbgrader's execution step, made to outlive a student's code.

A cell that hangs, floods its output or kills the kernel is given an error, and the notebook is
run again without it, so that the student keeps the marks of the other questions. This guards
against accidents; it is not a sandbox.
"""

import os
import sys
from subprocess import DEVNULL
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_output
from nbgrader.preprocessors import ClearHiddenTests, Execute
from nbgrader.utils import is_locked

from course.notebooks import cell_name, is_test

MEMORY_BYTES = 4 * 2**30
OUTPUT_CHARACTERS = 20 * 2**20
# Charged for each message, so that a flood of tiny ones is stopped too.
MESSAGE_CHARACTERS = 2**11
SET_UP_SECONDS = 300

MISHAPS = {
    "CellTimeoutError": "timeout (an infinite loop?)",
    "DeadKernelError": "kernel crash",
    "TooMuchOutput": "flood of output (an infinite loop?)",
    "MemoryError": "out of memory",
    "ModuleNotFoundError": "import of a module that is not installed",
}


def errors(cell: NotebookNode) -> list[NotebookNode]:
    return [output for output in cell.get("outputs", []) if output.output_type == "error"]


def mishaps(notebook: NotebookNode) -> list[str]:
    """Notes on what went wrong in an executed notebook, wrong answers aside."""
    places: dict[str, list[str]] = {}
    for cell in notebook.cells:
        for kind in {error.ename for error in errors(cell)} & MISHAPS.keys():
            places.setdefault(MISHAPS[kind], []).append(cell_name(cell))
    return [f"{mishap} in {', '.join(names)}" for mishap, names in places.items()]


class SetUpError(Exception):
    """A cell that the course supplies failed, so the tests would say nothing of the student."""


class ResilientExecute(Execute):
    """Run a notebook to its end, whatever its cells do."""

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> Any:
        self.shutdown_kernel = "immediate"
        self.timeout_func = lambda cell: SET_UP_SECONDS if _is_set_up(cell) else self.timeout
        self.settled: set[int] = set()
        while True:
            self.running: int | None = None
            self.budget = OUTPUT_CHARACTERS
            try:
                return Execute.preprocess(self, nb, resources)
            except (CellTimeoutError, DeadKernelError) as error:
                if self.running is None or _is_set_up(nb.cells[self.running]):
                    raise SetUpError("the kernel stopped during set-up") from error
                kind = "TooMuchOutput" if self.budget < 0 else type(error).__name__
                failure = new_output("error", ename=kind, evalue="", traceback=[MISHAPS[kind]])
                nb.cells[self.running].outputs = [failure]
                self.settled.add(self.running)

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> Any:
        if cell.cell_type == "code" and index not in self.settled:
            self.running, self.budget = index, OUTPUT_CHARACTERS
            if is_test(cell):
                self._run_test(cell, index)
                self.settled.add(index)
            else:
                self._run(cell, index)
            if _is_set_up(cell) and (failures := errors(cell)):
                raise SetUpError(f"set-up failed with {failures[0].ename}, {failures[0].evalue}")
        return cell, resources

    def _run(self, cell: NotebookNode, index: int, store_history: bool = True) -> None:
        original = self.nb.cells[index]
        self.execute_cell(cell, index, store_history=store_history)
        self.nb.cells[index] = original
        if self.budget < 0:
            raise DeadKernelError("stopped for its output")

    def _run_test(self, cell: NotebookNode, index: int) -> None:
        """Run the visible and hidden parts apart, so that feedback can quote the first alone."""
        begin = ClearHiddenTests(config=self.config).begin_test_delimeter
        visible, _, hidden = cell.source.partition(begin)
        part = new_code_cell(visible)
        self._run(part, index)
        if hidden and not errors(part):
            cell.metadata["reached_hidden_tests"] = True
            # Set up afresh in a copy of the namespace, so that the hidden tests and the student
            # cannot overwrite each other's variables. The delimiter's line stays a comment.
            set_up = [other.source for other in self.nb.cells[:index] if _is_set_up(other)]
            code = "\n".join([*set_up, "#" + hidden])
            part = new_code_cell(f"exec({code!r}, dict(globals()))")
            self._run(part, index, store_history=False)
        # nbgrader would give no marks for a warning, and would read a displayed number as a mark.
        cell.outputs = errors(part)

    def on_cell_executed(self, **arguments: Any) -> None:
        Execute.on_cell_executed(self, **arguments)
        payload = arguments["execute_reply"]["content"].get("payload", [])
        # After exit() the kernel lingers just long enough for the next cell to get the blame.
        if any(item.get("source") == "ask_exit" for item in payload):
            raise DeadKernelError("the cell called exit()")

    def process_message(self, msg: dict, cell: NotebookNode, cell_index: int) -> Any:
        self.budget -= MESSAGE_CHARACTERS + len(str(msg["content"]))
        if self.budget < 0 and msg["msg_type"] != "status":
            self.km.provisioner.process.kill()
            return None
        return Execute.process_message(self, msg, cell, cell_index)

    def start_new_kernel(self, **arguments: Any) -> None:
        # With no folders to search, "python3" is this interpreter, whatever else is installed.
        self.km.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
        arguments["env"] = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        Execute.start_new_kernel(self, stdout=DEVNULL, stderr=DEVNULL, **arguments)
        if sys.platform == "linux":
            import resource

            limit = (MEMORY_BYTES, MEMORY_BYTES)
            resource.prlimit(self.km.provisioner.pid, resource.RLIMIT_DATA, limit)


def _is_set_up(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and is_locked(cell) and not is_test(cell)
