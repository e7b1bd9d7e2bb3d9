"""nbgrader's execution step, made to outlive a student's code.

A cell that hangs, floods its output or kills the kernel is given an error, and the notebook is
run again without it, so that the student keeps the marks of the other questions. This guards
against accidents; it is not a sandbox.
"""

import os
import symtable
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook, new_output
from nbgrader.preprocessors import Execute
from nbgrader.utils import is_solution
from traitlets import Instance

from course.folder import CourseError
from course.notebooks import errors, is_set_up, is_test, split_test

MEMORY_BYTES = 4 * 2**30
OUTPUT_CHARACTERS = 20 * 2**20
# Charged for each message, so that a flood of tiny ones is stopped too.
MESSAGE_CHARACTERS = 2**11

STOPPAGES = {
    "CellTimeoutError": "timeout (an infinite loop?)",
    "DeadKernelError": "kernel crash",
    "TooMuchOutput": "flood of output (an infinite loop?)",
    "MemoryError": "out of memory",
}


class ResilientExecute(Execute):
    """Run a notebook to its end, whatever its cells do."""

    source = Instance(NotebookNode, help="The instructor's notebook, with the model answers")

    def preprocess(self, nb: NotebookNode, resources: Any = None, km: Any = None) -> Any:
        parts = [self._parts(cell, nb.cells[:index]) for index, cell in enumerate(nb.cells)]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as self.scratch:
            self._run([part for group in parts for part in group], resources)
        for cell, (visible, *hidden) in zip(nb.cells, parts):
            if is_test(cell):
                # nbgrader gives no marks for a warning, and reads a displayed number as a mark.
                cell.outputs = [error for part in [visible, *hidden] for error in errors(part)][-1:]
                cell.metadata["reached_hidden_tests"] = not errors(visible)
        return nb, resources

    def _parts(self, cell: NotebookNode, above: list[NotebookNode]) -> list[NotebookNode]:
        """The cells that run for one. Feedback may quote a test's first part alone."""
        visible, hidden = split_test(cell.source)
        if not (is_test(cell) and hidden):
            return [cell]
        set_up = [other.source for other in above if is_set_up(other)]
        answers = [c.source for c in self.source.cells if is_solution(c) and c.cell_type == "code"]
        arguments = set_up, _bound_names(answers), _bound_names([visible])
        calls = f"prepare{arguments}", f"run({hidden!r})"
        return [new_code_cell(visible)] + [
            new_code_cell(f"__import__('hidden_tests').{call}", metadata={"hidden": True})
            for call in calls
        ]

    def _run(self, cells: list[NotebookNode], resources: Any) -> None:
        # A loop can swallow an interrupt, so a timeout is treated as a crash.
        self.interrupt_on_timeout, self.shutdown_kernel = False, "immediate"
        self.store_widget_state, self.kernel_name = False, "python3"
        notebook = new_notebook()
        notebook.cells = cells
        while True:
            self.running: NotebookNode | None = None
            self.budget = OUTPUT_CHARACTERS
            try:
                Execute.preprocess(self, notebook, resources)
                return
            except (CellTimeoutError, DeadKernelError) as error:
                kind = "TooMuchOutput" if self.budget < 0 else type(error).__name__
                # If the course's own cell fails, the tests say nothing of the student.
                if self.running is None or is_set_up(self.running):
                    raise CourseError(f"set-up failed with {kind}") from error
                failure = new_output("error", ename=kind, evalue="", traceback=[STOPPAGES[kind]])
                self.running.outputs = [failure]

    def preprocess_cell(self, cell: NotebookNode, resources: Any, index: int) -> Any:
        above, hidden = self.nb.cells[:index], "hidden" in cell.metadata
        if hidden and errors(above[-1]):
            cell.outputs = errors(above[-1])
        elif cell.cell_type == "code" and not {e.ename for e in errors(cell)} & STOPPAGES.keys():
            self.running, self.budget = cell, OUTPUT_CHARACTERS
            self.execute_cell(cell, index, store_history=not hidden)
            if self.budget < 0:
                raise DeadKernelError("stopped for its output")
            if is_set_up(cell) and errors(cell) and not any(map(is_solution, above)):
                error = errors(cell)[0]
                raise CourseError(f"set-up failed with {error.ename}, {error.evalue}")
        return cell, resources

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
        folders = [str(Path(__file__).with_name("kernel")), os.environ.get("PYTHONPATH")]
        arguments["env"] = os.environ | {
            "OPENBLAS_NUM_THREADS": "1",
            "MPLBACKEND": "inline",
            "NBGRADER_EXECUTION": "autograde",
            "IPYTHONDIR": self.scratch,
            # No installer may touch the instructor's packages: kernel/pip.py disarms pip.
            "PYTHONPATH": os.pathsep.join(filter(None, folders)),
            "UV_PYTHON": os.path.join(self.scratch, "none"),
            "CONDA_DRY_RUN": "true",
            "MAMBA_DRY_RUN": "true",
        }
        Execute.start_new_kernel(self, stdout=DEVNULL, stderr=DEVNULL, **arguments)
        if sys.platform == "linux":
            import resource

            limit = (MEMORY_BYTES, MEMORY_BYTES)
            resource.prlimit(self.km.provisioner.pid, resource.RLIMIT_DATA, limit)


def _bound_names(cells: list[str]) -> list[str]:
    """The global names to which these cells give a value."""
    tables = [symtable.symtable(TransformerManager().transform_cell(c), "", "exec") for c in cells]
    return [item.get_name() for table in tables for item in table.get_symbols() if item.is_local()]
