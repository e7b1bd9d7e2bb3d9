"""The benchmarks run, cover the library and notice a wrong answer. No time is asserted."""

import re
import time
from itertools import count
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from spline_oracle import banded_spline, dense_spline

import colloc_lib as cl
from benchmarks import __main__ as command
from benchmarks import neighbours, report, spline
from benchmarks.exact_spline import exact_df, exact_spline
from benchmarks.harness import Benchmark, Case, Result, Row, run_case
from benchmarks.judges import WrongAnswer, agree, honest_map, match, no_worse
from benchmarks.timing import Contender, watching_memory

PAGES = "benchmarks.md", "performance.md"
PAGE = f"method\n{report.START}\nstale\n{report.END}\nlosses\n"


def toy(name, ours, peers, **options):
    case = Case(Contender("ours", ours), [Contender(*peer) for peer in peers], **options)
    return Benchmark(name, lambda n: case, "{} rows", [(1,)])


def answer(*numbers):
    return (np.array(numbers),)


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.timing.LEAST_SECONDS", 0)
    monkeypatch.setattr(report, "r_version", lambda: None)
    for name in PAGES:
        (tmp_path / name).write_text(PAGE)
    return tmp_path


def read_pages(docs):
    return [(docs / name).read_text(encoding="utf-8") for name in PAGES]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("benchmark", command.BENCHMARKS, ids=lambda benchmark: benchmark.name)
def test_the_smallest_size_passes_its_check_and_a_spoilt_answer_fails_it(benchmark):
    case = benchmark.build(*benchmark.sizes[0])
    ours = case.ours.measure(timed=False).answer
    peers = {peer.name: peer.measure(timed=False).answer for peer in case.peers}
    assert case.judge(ours, peers) == {}
    with pytest.raises(WrongAnswer):
        case.judge(tuple(part + np.abs(part).max() for part in ours), peers)


def test_every_public_name_is_benchmarked():
    source = "".join(file.read_text() for file in Path(command.__file__).parent.glob("*.py"))
    reached_through_others = {"Functionals", "LDA", "SplineFit", "datasets"}
    assert set(cl.__all__) - set(re.findall(r"\bcl\.(\w+)", source)) <= reached_through_others


@pytest.mark.parametrize("wrong", [answer(1.0, 2.001), answer(1.0, np.nan), answer(1.0)])
def test_agreement_catches_errors_nans_and_shapes(wrong):
    with pytest.raises(WrongAnswer, match="differs from peer"):
        agree()(wrong, {"peer": answer(1.0, 2.0)})


def test_a_loss_may_beat_a_peer_but_not_trail_one_or_pass_the_ceiling():
    judge = no_worse("loss", slack=0.1, peer_slack=0.1, ceiling=5)
    peers = {"same": answer(1.05), "worse": answer(3.0), "broken": answer(np.nan)}
    assert set(judge(answer(1.0), peers)) == {"worse", "broken"}
    for loss, rivals in [(2.0, peers), (np.nan, {}), (6.0, {})]:
        with pytest.raises(WrongAnswer):
            judge(answer(loss), rivals)


def test_a_map_must_be_as_accurate_as_its_peers_and_cover():
    judge, peers = honest_map(0, (0.92, 0.98)), {"peer": (np.array(50.0), np.array(0.5))}
    assert judge((np.array(49.0), np.array(0.93)), peers) == {}
    for error, coverage in [(50.1, 0.95), (49, 0.91), (49, 0.99), (49, np.nan)]:
        with pytest.raises(WrongAnswer):
            judge((np.array(error), np.array(coverage)), peers)


def test_the_whole_map_uses_every_cell_once():
    x, _, target, _ = neighbours.clouded_terrain(*neighbours.WHOLE_MAP)
    assert (len(x), len(target)) == neighbours.WHOLE_MAP
    assert len(np.unique(np.vstack([x, target]) @ [1, 1j])) == cl.datasets.terrain().height.size


def test_wrong_and_failing_peers_are_marked_and_ranked_last():
    peers = [
        ("fails", lambda: np.linalg.inv([[0.0]])),
        ("errs", lambda: [2.0]),
        ("right", lambda: np.ones(100_000)[:1]),
    ]
    benchmark = toy("job", lambda: [1.0], peers, judge=match(answer(1.0), 1e-9, 1e-3))
    row = run_case(benchmark, (1,), timed=False)
    assert [peer.name for peer in row.peers] == ["right", "errs", "fails"]
    assert row.peers[0].peak_bytes == pytest.approx(800_000, rel=0.05)
    assert "errs († off by 1)" in report.format_row(row)
    assert "fails († stops with an error)" in report.format_row(row)


def test_the_best_of_three_runs_counts(monkeypatch):
    clock = iter([0, 0.5, 1, 1.125, 2, 2.25])
    monkeypatch.setattr("benchmarks.timing.time.perf_counter", lambda: next(clock))
    measured = Contender("quick", lambda: 1).measure(timed=True)
    monkeypatch.undo()
    assert measured.seconds == 0.125


def test_slow_contenders_run_once_even_for_a_target_and_for_memory(monkeypatch):
    monkeypatch.setattr("benchmarks.timing.time.perf_counter", count(step=60).__next__)
    ours, peer = Mock(return_value=1), Mock(return_value=1)
    row = run_case(toy("job", ours, [("peer", peer)], targets={"peer": 2}), (1,))
    monkeypatch.undo()
    assert ours.call_count == peer.call_count == 1
    assert row.ours.seconds == 60 and row.ours.peak_bytes is not None


def test_watching_memory_sees_an_array_that_is_gone_by_the_end():
    with watching_memory() as resident:
        held, seen = np.ones(10_000_000), len(resident)
        while len(resident) < seen + 2:
            time.sleep(0.01)
        del held
    assert max(resident) - resident[0] == pytest.approx(80e6, rel=0.2)


def test_the_tables_show_costs_losses_and_targets():
    peers = [Result("fast", 0.001, peak_bytes=25e6), Result("slow", 0.1, peak_bytes=3e6)]
    ours, targets = Result("ours", 0.002, peak_bytes=1e6), {"fast": 1, "slow": 20, "absent": 5}
    row = Row("job", "9 rows", ours, peers, targets, memory_limit=5e5)
    assert report.format_row(row) == (
        "| job | 9 rows | 2.0 ms, 1.0 MB | fast | 1.0 ms, 25 MB | **0.50×** | slow 50× |"
    )
    assert report.format_targets([row]).splitlines()[2:] == [
        "| job, 9 rows | fast | 1× | **0.50×, missed** | 1.0 MB / 25 MB |",
        "| job, 9 rows | slow | 20× | 50× | 1.0 MB / 3.0 MB |",
        "| job, 9 rows | absent | 5× | skipped | 1.0 MB |",
        "| job, 9 rows |  | under 0.0005 GB | **2.0 ms, missed** | 1.0 MB |",
    ]


def test_only_a_full_run_rewrites_the_tables(docs, capsys):
    benchmarks = [
        toy("one", lambda: 1, [("peer", lambda: 1)], targets={"peer": 3}),
        toy("two", lambda: 1, [("peer", lambda: 1)]),
    ]
    assert command.main(["ONE"], benchmarks, docs) == 0
    printed = capsys.readouterr().out
    assert "| one |" in printed and "| two |" not in printed
    assert command.main(["--quick"], benchmarks[:1], docs) == 0
    assert read_pages(docs) == [PAGE, PAGE]

    assert command.main([], benchmarks, docs) == 0
    full, short = read_pages(docs)
    for text in full, short:
        assert text.startswith("method\n") and text.endswith("losses\n") and "stale" not in text
    assert "| two | 1 rows |" in full and f"NumPy {np.__version__}" in full
    assert "| one, 1 rows | peer | 3× |" in short and "two" not in short


@pytest.mark.parametrize(
    ("ours", "fault"),
    [(lambda: 2, "differs from peer"), (lambda: int("x"), "stops with an error: invalid literal")],
)
def test_a_wrong_answer_fails_the_run_and_is_marked_on_both_pages(docs, capsys, ours, fault):
    benchmark = toy("job", ours, [("peer", lambda: 1)], targets={"peer": 1})
    assert command.main([], [benchmark], docs) == 1
    assert f"job, 1 rows: {fault}" in capsys.readouterr().err
    full, short = read_pages(docs)
    assert f"**WRONG: {fault}" in full and "**wrong answer**" in short


def test_an_unknown_filter_lists_the_names(capsys):
    with pytest.raises(SystemExit):
        command.main(["nothing"])
    assert "fit_lda" in capsys.readouterr().err


def test_the_pages_have_their_markers():
    for page in read_pages(command.DOCS):
        assert "new table" in report.replace_table(page, "new table")
    with pytest.raises(ValueError, match="markers"):
        report.replace_table("no table here", "new table")


def test_without_r_the_run_goes_on_with_a_note(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    benchmark = Benchmark("job", lambda n: spline.lam_chosen("loo", n), "{} points", [])
    row = run_case(benchmark, (100,), timed=False)
    assert not row.peers and not row.ours.fault
    assert "| none |" in report.format_row(row)
    assert report.NO_R in report.describe_machine()


def test_without_gpboost_the_run_goes_on_with_a_note(monkeypatch):
    monkeypatch.setattr(neighbours, "find_spec", lambda name: None)
    case = neighbours.terrain(*neighbours.WHOLE_MAP, neighbours=60)
    assert not case.peers and neighbours.GPBOOST in case.targets
    assert report.NO_GPBOOST in report.describe_machine()


@pytest.mark.parametrize("lam", [1e-3, 1.0, 100.0])
def test_the_spline_referee_is_right_where_points_nearly_coincide(lam):
    x, y = spline.record(200)
    x[1::10] = x[::10] + 1e-10
    np.testing.assert_allclose(
        exact_spline(x, y, lam), banded_spline(x, y, lam), rtol=0, atol=1e-12
    )
    few = dense_spline(x[:12], y[:12], np.ones(12), lam, [], digits=60)
    assert exact_df(x[:12], lam) == pytest.approx(few["df"], rel=1e-10)
