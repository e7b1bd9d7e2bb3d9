"""What a benchmark is, and how one of its sizes is run and checked."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from benchmarks.judges import Judge, WrongAnswer, agree
from benchmarks.r_peer import RContender
from benchmarks.timing import Contender

OURS = "colloc_lib"
Size = tuple[int, ...]
EXTRA_TURNS = 2


@dataclass(frozen=True)
class Case:
    """One job on one set of data. ``targets`` maps a peer's name to the speed-up promised."""

    ours: Contender
    peers: Sequence[Contender | RContender]
    judge: Judge = agree()
    targets: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Benchmark:
    """A feature. ``build`` makes its case from the numbers of a size, and ``shape`` words them."""

    name: str
    build: Callable[..., Case]
    shape: str
    sizes: Sequence[Size]


@dataclass(frozen=True)
class Result:
    """The measurements of one contender; ``fault`` says what is wrong with its answer."""

    name: str
    seconds: float | None
    fault: str = ""
    peak_bytes: float | None = None


@dataclass(frozen=True)
class Row:
    """A line of the table. The fastest peer with a right answer comes first."""

    feature: str
    size: str
    ours: Result
    peers: list[Result]
    targets: dict[str, float]


def run_case(benchmark: Benchmark, size: Size, timed: bool = True) -> Row:
    case = benchmark.build(*size)
    our_seconds, our_answer = case.ours.measure(timed)
    seconds, answers, faults, our_fault = {}, {}, {}, ""
    with warnings.catch_warnings(action="ignore"):
        for peer in case.peers:
            try:
                seconds[peer.name], answers[peer.name] = peer.measure(timed)
            except ValueError:  # How SciPy reports a breakdown; LinAlgError is one too.
                faults[peer.name] = "stops with an error"
        # A machine's speed drifts from second to second, so where a target is at stake, take turns.
        rivals = [peer for peer in case.peers if peer.name in case.targets.keys() & seconds.keys()]
        for rival in rivals * (EXTRA_TURNS if timed else 0):
            our_seconds = min(our_seconds, case.ours.measure(timed)[0])
            seconds[rival.name] = min(seconds[rival.name], rival.measure(timed)[0])
        try:
            faults |= case.judge(our_answer, answers)
        except WrongAnswer as error:
            our_fault = str(error)
        ranked = sorted(
            case.peers,
            key=lambda peer: (
                peer.name in faults,
                peer.name not in seconds,
                seconds.get(peer.name),
            ),
        )
        peers = [
            Result(
                peer.name,
                seconds.get(peer.name),
                faults.get(peer.name, ""),
                peer.peak_bytes() if peer is ranked[0] and peer.name in seconds else None,
            )
            for peer in ranked
        ]
    ours = Result(OURS, our_seconds, our_fault, case.ours.peak_bytes())
    return Row(benchmark.name, benchmark.shape.format(*size), ours, peers, case.targets)


def select(benchmarks: Iterable[Benchmark], filters: Sequence[str]) -> list[Benchmark]:
    """Those whose name contains any of the filters; with no filter, all."""
    return [
        benchmark
        for benchmark in benchmarks
        if not filters or any(word.lower() in benchmark.name.lower() for word in filters)
    ]
