"""Notebook outputs: timelines, audio players and tables. Each also works on a static web page.

These need no optional dependency. Figures and sliders need `diarlib[notebooks]`, and are
imported from `diarlib.display.figures`.
"""

from diarlib.display.markup import source, table
from diarlib.display.players import player
from diarlib.display.timelines import COLOURS, timeline

__all__ = ["COLOURS", "player", "source", "table", "timeline"]
