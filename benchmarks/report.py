"""Turn the measurements into the Markdown table of docs/performance.md."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

from benchmarks.harness import Result, Row
from benchmarks.r_peer import r_version

START, END = "<!-- table: start -->", "<!-- table: end -->"
HEADER = (
    "| Feature | Size | Ours | Fastest peer | Its cost | Speed-up | Other peers | Target |\n"
    "| --- | --- | ---: | --- | ---: | ---: | --- | --- |"
)
NO_R = "R is not installed, so its `smooth.spline` was skipped."


def format_row(row: Row) -> str:
    rival = ["none", "", ""]
    if row.peers:
        speed_up = _speed_up(row, row.peers[0])
        lost = (row.peers[0].seconds or float("inf")) < (row.ours.seconds or 0)
        rival = [_name(row.peers[0]), _cost(row.peers[0]), f"**{speed_up}**" if lost else speed_up]
    others = "; ".join(f"{_name(peer)} {_speed_up(row, peer)}".strip() for peer in row.peers[1:])
    targets = "; ".join(_target(row, peer) for peer in row.peers if peer.name in row.targets)
    ours = f"**WRONG: {row.ours.fault}**" if row.ours.fault else _cost(row.ours)
    return "| " + " | ".join([row.feature, row.size, ours, *rival, others, targets]) + " |"


def format_table(rows: list[Row]) -> str:
    return "\n".join([describe_machine(), "", HEADER, *map(format_row, rows)])


def replace_table(page: str, table: str) -> str:
    before, _, rest = page.partition(START)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"the page has lost its markers; put back {START} and {END}")
    return f"{before}{START}\n\n{table}\n\n{END}{after}"


def describe_machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pools = {
        f"{pool['internal_api']} {pool['version']} "
        f"(kernel: {pool.get('architecture', 'unknown')}, threads: {pool['num_threads']})"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    packages = ["NumPy", "SciPy", "scikit-learn", "csaps", "PyKrige"]
    versions = [f"{name} {version(name)}" for name in packages] + sorted(pools)
    r = r_version()
    return (
        f"Measured on {model[1] if model else platform.machine()}, {cores} cores, "
        f"{platform.system()}, with Python {platform.python_version()}, {', '.join(versions)}"
        + (f" and R {r}." if r else f". {NO_R}")
    )


def _figures(number: float) -> str:
    """Two significant figures, or the whole number."""
    return f"{number:,.0f}" if number >= 9.95 else f"{number:#.2g}"


def _cost(result: Result) -> str:
    if result.seconds is None or result.peak_bytes is None:
        return ""
    return f"{_figures(result.seconds * 1e3)} ms, {_figures(result.peak_bytes / 1e6)} MB"


def _name(peer: Result) -> str:
    return f"{peer.name} († {peer.fault})" if peer.fault else peer.name


def _speed_up(row: Row, peer: Result) -> str:
    if not (peer.seconds and row.ours.seconds):
        return ""
    return f"{_figures(peer.seconds / row.ours.seconds)}×"


def _target(row: Row, peer: Result) -> str:
    target = row.targets[peer.name]
    met = (peer.seconds or float("inf")) >= target * (row.ours.seconds or 0)
    return f"{target:g}× {peer.name}: {'met' if met else '**missed**'}"
