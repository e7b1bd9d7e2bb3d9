"""Run as ``python -m benchmarks [name filters]``."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import collocation, fitting, functionals, kernels, lda, path, spline
from benchmarks.harness import Benchmark, run_case, select
from benchmarks.report import HEADER, describe_machine, format_row, format_table, replace_table

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
BENCHMARKS = [
    benchmark
    for topic in (kernels, collocation, fitting, functionals, lda, path, spline)
    for benchmark in topic.BENCHMARKS
]


def main(
    arguments: Sequence[str], benchmarks: Sequence[Benchmark] = BENCHMARKS, page: Path = PAGE
) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time colloc_lib beside its peers. A full run rewrites docs/performance.md.",
    )
    parser.add_argument(
        "filters", nargs="*", help="only print features whose name has one of these"
    )
    parser.add_argument("--quick", action="store_true", help="only print the two smallest sizes")
    options = parser.parse_args(arguments)
    for word in options.filters:
        if not select(benchmarks, [word]):
            names = "\n  ".join(benchmark.name for benchmark in benchmarks)
            parser.error(f"no feature's name contains {word!r}; the names are\n  {names}")

    print(describe_machine(), "", HEADER, sep="\n")
    rows = []
    for benchmark in select(benchmarks, options.filters):
        for size in benchmark.sizes[: 2 if options.quick else None]:
            rows.append(run_case(benchmark, size))
            print(format_row(rows[-1]), flush=True)

    wrong = [row for row in rows if row.ours.fault]
    for row in wrong:
        print(f"Wrong answer: {row.feature}, {row.size}: {row.ours.fault}", file=sys.stderr)
    if not (wrong or options.filters or options.quick):
        text = replace_table(page.read_text(encoding="utf-8"), format_table(rows))
        page.write_text(text, encoding="utf-8")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
