"""The regions that md-eval excludes from scoring, given a reference's NOSCORE and NON-LEX lines."""

import math

from diarlib.annotation import Turns
from diarlib.types import Region

_MARGIN_SECONDS = {"NOSCORE": 0.0, "NON-LEX": 0.5}  # md-eval's max_extend


def get_default_uem(reference: Turns) -> list[Region]:
    """Return the region from the reference's first annotation to its last."""
    events = [event for event in reference.events if event.kind != "NOSCORE"]
    times = [time for x in reference for time in (x.start, x.end)]
    times += [time for x in events for time in (x.start, x.end)]
    return [(min(times), max(times))] if times else []


def find_excluded_regions(reference: Turns, kind: str, *, has_collar: bool) -> list[Region]:
    """Return the events of one `kind`, NOSCORE or NON-LEX, with their margins on either side.

    A margin stops at a word (a LEXEME) and at the boundary of a turn. Two of md-eval's
    irregularities are reproduced, so that the figures are comparable: an event that no such
    boundary follows extends to the end of the recording, and where two margins meet at a
    boundary that has no collar, the second is scored.
    """
    regions = [(x.start, x.end) for x in reference.events if x.kind == kind]
    if not regions:
        return []
    intervals = [(turn.start, turn.end, "SPEAKER") for turn in reference]
    intervals += [(x.start, x.end, x.kind) for x in reference.events if x.kind in (kind, "LEXEME")]
    word_count, previous_time, margin_end, follows_event = 0, 0.0, -math.inf, False
    for time, is_start, edge_kind in _sort_edges(intervals):
        if not word_count and is_start and edge_kind == kind:
            margin_start = max(previous_time, time - _MARGIN_SECONDS[kind])
            if has_collar or margin_start != margin_end:
                regions.append((margin_start, time))
        if not word_count and follows_event:
            margin_end = min(previous_time + _MARGIN_SECONDS[kind], time)
            regions.append((previous_time, margin_end))
        if edge_kind == "LEXEME":
            word_count += 1 if is_start else -1
        previous_time, follows_event = time, edge_kind == kind and not is_start
    return [*regions, (previous_time, math.inf)] if follows_event else regions


def _sort_edges(intervals: list[tuple[float, float, str]]) -> list[tuple[float, bool, str]]:
    """Return (time, is_start, kind) for both edges of each interval of positive length.

    Ties are in md-eval's order: ends by ascending midpoint, then starts by descending midpoint.
    """
    by_midpoint = sorted((x for x in intervals if x[0] < x[1]), key=lambda x: x[0] + x[1])
    ends = [(end, False, kind) for _, end, kind in by_midpoint]
    starts = [(start, True, kind) for start, _, kind in reversed(by_midpoint)]
    return sorted(ends + starts, key=lambda edge: edge[0])
