"""The benchmarks run, cover the library and notice a wrong answer. No time is asserted."""

import re
from pathlib import Path

import numpy as np
import pytest
from spline_oracle import banded_spline, dense_spline

import colloc_lib as cl
from benchmarks import __main__ as command
from benchmarks import report, spline
from benchmarks.exact_spline import exact_df, exact_spline
from benchmarks.harness import Benchmark, Case, Result, Row, run_case
from benchmarks.judges import WrongAnswer, agree, match, no_worse
from benchmarks.timing import Contender

PAGE = f"method\n{report.START}\nstale\n{report.END}\nlosses\n"


def toy(name, ours, peers, **options):
    case = Case(Contender("ours", ours), [Contender(*peer) for peer in peers], **options)
    return Benchmark(name, lambda n: case, "{} rows", [(1,)])


def answer(*numbers):
    return (np.array(numbers),)


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.timing.LEAST_SECONDS", 0)
    monkeypatch.setattr(report, "r_version", lambda: None)
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("benchmark", command.BENCHMARKS, ids=lambda benchmark: benchmark.name)
def test_the_smallest_size_passes_its_check_and_a_spoilt_answer_fails_it(benchmark):
    case = benchmark.build(*benchmark.sizes[0])
    ours = case.ours.measure(timed=False)[1]
    peers = {peer.name: peer.measure(timed=False)[1] for peer in case.peers}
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


def test_one_stall_does_not_stand_as_the_time(monkeypatch):
    clock = iter([0, 60, 60, 61, 61, 63])
    monkeypatch.setattr("benchmarks.timing.time.perf_counter", lambda: next(clock))
    seconds = Contender("slow", lambda: 1).measure(timed=True)[0]
    monkeypatch.undo()
    assert seconds == 1


def test_a_row_shows_costs_losses_and_targets():
    peers = [Result("fast", 0.001, peak_bytes=25e6), Result("slow", 0.1)]
    row = Row(
        "job", "9 rows", Result("ours", 0.002, peak_bytes=1e6), peers, {"fast": 1, "slow": 20}
    )
    assert report.format_row(row) == (
        "| job | 9 rows | 2.0 ms, 1.0 MB | fast | 1.0 ms, 25 MB | **0.50×** | slow 50× "
        "| 1× fast: **missed**; 20× slow: met |"
    )


def test_only_a_full_run_rewrites_the_table(page, capsys):
    benchmarks = [toy(name, lambda: 1, [("peer", lambda: 1)]) for name in ("one", "two")]
    assert command.main(["ONE"], benchmarks, page) == 0
    printed = capsys.readouterr().out
    assert "| one |" in printed and "| two |" not in printed
    assert command.main(["--quick"], benchmarks[:1], page) == 0
    assert page.read_text() == PAGE

    assert command.main([], benchmarks, page) == 0
    text = page.read_text(encoding="utf-8")
    assert text.startswith("method\n") and text.endswith("losses\n") and "stale" not in text
    assert "| two | 1 rows |" in text and f"NumPy {np.__version__}" in text
    assert "(kernel: " in text


def test_a_wrong_answer_fails_the_run_and_leaves_the_page(page, capsys):
    assert command.main([], [toy("job", lambda: 2, [("peer", lambda: 1)])], page) == 1
    assert "job, 1 rows: differs from peer" in capsys.readouterr().err
    assert page.read_text() == PAGE


def test_an_unknown_filter_lists_the_names(capsys):
    with pytest.raises(SystemExit):
        command.main(["nothing"])
    assert "fit_lda" in capsys.readouterr().err


def test_the_page_has_its_markers():
    assert "new table" in report.replace_table(command.PAGE.read_text("utf-8"), "new table")
    with pytest.raises(ValueError, match="markers"):
        report.replace_table("no table here", "new table")


def test_without_r_the_run_goes_on_with_a_note(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: None)
    benchmark = Benchmark("job", lambda n: spline.lam_chosen("loo", n), "{} points", [])
    row = run_case(benchmark, (100,), timed=False)
    assert not row.peers and not row.ours.fault
    assert "| none |" in report.format_row(row)
    assert report.NO_R in report.describe_machine()


@pytest.mark.parametrize("lam", [1e-3, 1.0, 100.0])
def test_the_spline_referee_is_right_where_points_nearly_coincide(lam):
    x, y = spline.record(200)
    x[1::10] = x[::10] + 1e-10
    np.testing.assert_allclose(
        exact_spline(x, y, lam), banded_spline(x, y, lam), rtol=0, atol=1e-12
    )
    few = dense_spline(x[:12], y[:12], np.ones(12), lam, [], digits=60)
    assert exact_df(x[:12], lam) == pytest.approx(few["df"], rel=1e-10)
