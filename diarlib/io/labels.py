"""Annotation formats of audio editors: Audacity's labels, and Praat's TextGrid."""

from collections.abc import Iterable

from diarlib.annotation import Turn, Turns
from diarlib.io.captions import format_caption
from diarlib.io.subtitles import Line
from diarlib.io.text import collapse_whitespace

_MIN_INTERVAL_SECONDS = 0.001  # Praat rejects an empty interval

type _Interval = tuple[float, float, str]


def format_audacity(turns: Turns) -> str:
    """Format turns as a label track: the start, the end and the label, between tabs."""
    return "".join(
        f"{t.start:.3f}\t{t.end:.3f}\t{collapse_whitespace(format_caption(t))}\n" for t in turns
    )


def format_textgrid(turns: Turns, duration: float = 0) -> str:
    """Format turns in Praat's long text format, with a tier for each speaker."""
    tiers = {
        name: _merge_into_intervals(t for t in turns if t.speaker == name)
        for name in turns.speakers
    }
    end = max(
        [round(duration, 3), _MIN_INTERVAL_SECONDS, *(tier[-1][1] for tier in tiers.values())]
    )
    tiers = tiers or {"speakers": []}  # Praat requires at least one tier
    rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0"]
    rows += [f"xmax = {end}", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, tier) in enumerate(tiers.items(), start=1):
        intervals = _fill_gaps(tier, end)
        rows += [
            f"    item [{number}]:",
            '        class = "IntervalTier"',
            f"        name = {_quote_string(collapse_whitespace(name))}",
            f"        xmin = 0\n        xmax = {end}\n        intervals: size = {len(intervals)}",
        ]
        rows += [
            f"        intervals [{index}]:\n            xmin = {start}\n"
            f"            xmax = {stop}\n            text = {_quote_string(label)}"
            for index, (start, stop, label) in enumerate(intervals, start=1)
        ]
    return "\n".join(rows) + "\n"


def _merge_into_intervals(turns: Iterable[Turn]) -> list[_Interval]:
    """Convert one speaker's turns to non-empty intervals, merging those that overlap."""
    intervals: list[_Interval] = []
    for turn in turns:
        start = round(float(turn.start), 3)
        end = round(max(float(turn.end), start + _MIN_INTERVAL_SECONDS), 3)
        label = collapse_whitespace(turn.text if isinstance(turn, Line) else turn.speaker)
        if intervals and start < intervals[-1][1]:
            start, previous_end, previous_label = intervals.pop()
            end = max(end, previous_end)
            label = f"{previous_label} {label}" if isinstance(turn, Line) else label
        intervals.append((start, end, label))
    return intervals


def _fill_gaps(intervals: list[_Interval], end: float) -> list[_Interval]:
    """Add empty intervals, so that the tier is covered from 0 to `end`."""
    covered, previous_stop = [], 0.0
    for start, stop, label in intervals:
        covered += [(previous_stop, start, ""), (start, stop, label)]
        previous_stop = stop
    return [
        interval for interval in [*covered, (previous_stop, end, "")] if interval[0] < interval[1]
    ]


def _quote_string(text: str) -> str:
    """Return a Praat string literal."""
    return '"' + text.replace('"', '""') + '"'
