import re

import pytest

from diarlib import DiarlibError, Turn
from diarlib.display.figures import Slider, axes, draw_turns, show


def draw_title(value):
    figure, ax = axes(height=1)
    ax.set_title(str(value))
    return figure


def test_slider_widget_redraws_on_change():
    drawn_values = []

    def draw(value):
        drawn_values.append(value)
        return draw_title(value)

    slider = Slider(draw, [1, 5, 9], start=5, label="k", alt="A title.")
    control, image = slider.build_widget().children
    control.index = 2
    assert drawn_values == [5, 9]
    assert 'alt="A title. k: 9."' in image.value


def test_slider_bundle_has_widget_and_every_frame():
    bundle = Slider(draw_title, [1, 5, 9], label="k", alt="A title.")._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert len(set(re.findall('src="(.*?)"', bundle["text/html"]))) == 3
    assert bundle["text/html"].count('display:none"') == 2


@pytest.mark.parametrize("options", [{"values": 3}, {"values": []}, {"values": [1], "start": 2}])
def test_slider_rejects_invalid_values(options):
    with pytest.raises(DiarlibError, match="values"):
        Slider(draw_title, label="k", alt="A title.", **options)


def test_show_rejects_axes_as_figure():
    with pytest.raises(DiarlibError, match="figure must be a Figure"):
        show(axes()[1], "A title.")


def test_draw_turns_puts_reference_lanes_first():
    _, ax = axes()
    draw_turns(ax, [Turn(0, 1, "x")], [Turn(0, 1, "Ann")])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["Ann (reference)", "x"]
