import re

import matplotlib.pyplot as plt
import pytest

from colloc_lib import plotting

plt.switch_backend("agg")


@pytest.fixture
def outputs(monkeypatch):
    shown = []
    monkeypatch.setattr(plotting, "display", lambda output, **options: shown.append(output))
    return shown


def draw(height):
    figure, ax = plt.subplots(figsize=(2, 1))
    ax.plot([0, height])
    return figure


def test_show_gives_picture_alt_text_and_caption(outputs):
    figure = draw(1)
    plotting.show(figure, caption="A $line$.", alt="rising")
    assert outputs[0]["text/plain"] == "rising" and outputs[0]["image/png"].startswith("iVBOR")
    assert outputs[1].data == "A $line$."
    assert not plt.fignum_exists(figure.number)


def test_slider_shows_one_of_its_frames_and_prints_that_one(outputs):
    plotting.slider(draw, [1, 2, 3], label="h", caption="c", alt="a", start=1)
    plotting.show(draw(2), caption="c", alt="a")
    frames = re.findall(r'base64,([^"]+)"[^>]*display:(\w+)', outputs[0]["text/html"])
    assert [display for _, display in frames] == ["none", "block", "none"]
    assert len({picture for picture, _ in frames}) == 3
    assert outputs[0]["image/png"] == outputs[2]["image/png"]


def test_slider_text_stays_text(outputs):
    plotting.slider(draw, [1], label="<b>", caption="c", alt='"><b>', format="<b>{}")
    assert "<b>" not in outputs[0]["text/html"]


def test_slider_refuses_a_start_past_its_values():
    with pytest.raises(ValueError, match="start is 2"):
        plotting.slider(draw, [1], label="h", caption="c", alt="a", start=2)


def test_band_spans_the_gaussian_95_percent():
    figure, ax = plt.subplots()
    plotting.band(ax, [0, 1], [5, 5], [1, 1], "band")
    assert ax.dataLim.intervaly == pytest.approx([3.04, 6.96])
    plt.close(figure)
