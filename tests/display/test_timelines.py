import re

import numpy as np
import pytest
from bs4 import BeautifulSoup

import diarlib
from diarlib import DiarlibError, Turn
from diarlib.display import COLOURS, timeline
from diarlib.display.timelines import format_time


def select(html, selector):
    return BeautifulSoup(html, "html.parser").select(selector)


@pytest.fixture
def page(browser):
    with browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.set_default_timeout(10000)
        yield page


@pytest.fixture
def mapped_timeline():
    return timeline([Turn(0, 1, "x"), Turn(1, 10, "y")], reference=[Turn(2, 8, "Ann")]).html


def test_bar_positions_are_proportional_to_time(mapped_timeline):
    positions = np.array(re.findall(r"left:([\d.]+)%;width:([\d.]+)%", mapped_timeline), float)
    assert positions.tolist() == [[20, 60], [0, 10], [10, 90]]


def test_mapped_speakers_share_colour(mapped_timeline):
    colours = re.findall(r"background:(#\w+)", mapped_timeline)
    assert colours == [COLOURS[0], COLOURS[1], COLOURS[0]]


def test_timeline_escapes_speaker_names():
    turns = [Turn(0, 1, '"><script>alert(1)</script>')]
    html = timeline(turns, reference=turns).html
    assert "<script>" not in html
    assert "&lt;script&gt;" in html


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([], "[Timeline: 0 turns by nobody]"),
        ([Turn(0, 1, "x")], "[Timeline: 1 turn by x]"),
        ([Turn(0, 1, "x"), Turn(1, 2, "y")], "[Timeline: 2 turns by x, y]"),
    ],
)
def test_timeline_text_counts_turns(turns, expected):
    assert repr(timeline(turns)) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"turns": 3}, "turns must be .*Turn"),
        ({"turns": [(0, 1, "x")]}, "turns must be .*Turn"),
        ({"turns": [], "reference": "call.rttm"}, "turns must be .*Turn"),
        ({"turns": [Turn(0, 1, "x", "a"), Turn(0, 1, "x", "b")]}, "one recording, got 2"),
    ],
)
def test_timeline_rejects_invalid_turns(arguments, message):
    with pytest.raises(DiarlibError, match=message):
        timeline(**arguments)


@pytest.mark.parametrize(
    ("seconds", "decimals", "expected"),
    [(0, 0, "0:00"), (1.234, 2, "0:01.23"), (59.97, 1, "1:00.0"), (3725, 0, "1:02:05")],
)
def test_format_time(seconds, decimals, expected):
    assert format_time(seconds, decimals) == expected


def test_result_displays_its_turns_and_player(nap_result):
    html = nap_result._repr_html_()
    assert len(select(html, ".timeline-lane > div")) == len(nap_result)
    assert len(select(html, "audio")) == 1


def test_empty_result_displays_timeline():
    assert "nobody" in diarlib.diarize(np.zeros(800), rate=8000)._repr_html_()


def test_click_seeks_and_moves_cursor(page, reference):
    page.set_content(timeline(reference, audio=diarlib.example()).html)
    page.click(".timeline-track")  # the centre of a two-minute track
    page.wait_for_function("document.querySelector('.timeline-cursor').offsetLeft > 0")
    assert page.eval_on_selector("audio", "audio => audio.currentTime") == pytest.approx(60, abs=4)
    left = page.eval_on_selector(".timeline-cursor", "cursor => parseFloat(cursor.style.left)")
    assert left == pytest.approx(50, abs=4)


@pytest.mark.parametrize("duration", [0.05, 3, 10, 101, 130, 3700, 7200, 9000, 86400])
def test_axis_labels_fit_on_phone(page, duration):
    page.set_content(timeline([Turn(0, duration, "a speaker with a very long name")]).html)
    boxes = [tick.bounding_box() for tick in page.locator(".timeline-axis > div").all()]
    edges = [edge for box in boxes for edge in (box["x"], box["x"] + box["width"])]
    assert edges == sorted(edges)
    assert edges[-1] <= 390


def test_bars_keep_their_colour_in_print(page, mapped_timeline):
    page.set_content(mapped_timeline)
    script = "bar => getComputedStyle(bar).printColorAdjust"
    assert page.eval_on_selector(".timeline-lane > div", script) == "exact"
