import pytest

from colloc_lib import stopwatch


@pytest.mark.parametrize("laps", [[3.0, 1.0, 2.0], [0.1, 0.05, 0.06, 0.02, 0.1]])
def test_the_best_lap_counts_after_enough_runs_and_enough_time(monkeypatch, laps):
    remaining, done = list(laps), []
    monkeypatch.setattr(stopwatch, "perf_counter", lambda: sum(done))
    best = stopwatch.seconds(lambda queue: done.append(queue.pop(0)), remaining)
    assert best == pytest.approx(min(laps)) and done == laps
