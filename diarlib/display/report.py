"""The report: one self-contained web page with a recording's audio, turns and errors."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from diarlib.annotation import Turn, Turns
from diarlib.display.markup import format_count
from diarlib.display.players import render_full_player
from diarlib.display.timelines import (
    TICK_INTERVALS,
    Lane,
    build_lanes,
    compute_duration,
    format_time,
    render_timeline,
)
from diarlib.evaluation.der import Score, format_percent
from diarlib.io.audio import Audio

ERROR_COLOURS = {"Miss": "#767676", "False alarm": "#8E6BBF", "Confusion": "#D1342F"}
MIN_ERROR_SECONDS = 1e-9  # anything shorter is floating-point rounding


@dataclass(frozen=True)
class ScoredReference:
    """A recording's reference turns, its score, and the keyword arguments passed to `score`."""

    turns: Turns
    score: Score
    options: Mapping[str, object]


def render_report(
    recording_id: str,
    turns: Turns,
    talk_time: Mapping[str, float],
    audio: Audio | None,
    reference: ScoredReference | None,
) -> str:
    """Return the report's HTML, which makes no network request."""
    player_html = render_full_player(audio) if audio else ""  # decoding sets audio.duration
    reference_lanes, speaker_lanes = build_lanes(
        reference.turns if reference else Turns(),
        turns,
        reference.score.mapping if reference else {},
    )
    duration = compute_duration(speaker_lanes + reference_lanes, audio)
    lanes = [
        *speaker_lanes,
        *reference_lanes,
        *(_build_error_lanes(reference.score) if reference else ()),
    ]
    speaker_summary = format_count(len(talk_time), "speaker") if turns else "No speech was found"
    style, script, template = (
        Path(__file__).with_suffix(suffix).read_text(encoding="utf-8")
        for suffix in (".css", ".js", ".html")
    )
    return Template(template).substitute(
        title=escape(recording_id or "Who spoke when"),
        summary=f"{format_time(duration, 1)} long. {speaker_summary}.",
        player=player_html,
        timeline=render_timeline(lanes, duration, lane_height="2.4rem", seekable=True),
        tick_intervals=list(TICK_INTERVALS),
        talk_time_rows=_render_talk_time_rows(speaker_lanes, talk_time),
        error_section=_render_error_section(reference.score, reference.options)
        if reference
        else "",
        style=style,
        script=script,
    )


def _build_error_lanes(score: Score) -> Iterator[Lane]:
    """Yield a lane for each error type, with a turn for each run of intervals that have it."""
    boundaries, errors = score.pieces
    for (label, colour), seconds in zip(ERROR_COLOURS.items(), errors, strict=True):
        is_edge = np.diff(seconds > MIN_ERROR_SECONDS, prepend=False, append=False)
        regions = boundaries[is_edge].reshape(-1, 2).tolist()
        yield label, [Turn(start, end, label) for start, end in regions], colour


def _render_talk_time_rows(lanes: Iterable[Lane], talk_time: Mapping[str, float]) -> str:
    total_seconds = sum(talk_time.values()) or np.inf
    return "".join(
        f'<tr><th scope="row"><i class="swatch" style="color:{colour}"></i>'
        f"{escape(speaker)}</th><td>{format_time(talk_time[speaker], 1)}</td>"
        f"<td>{talk_time[speaker] / total_seconds:.0%}</td><td>{len(turns)}</td></tr>"
        for speaker, turns, colour in lanes
    )


def _render_error_section(score: Score, options: Mapping[str, object]) -> str:
    """Return a table of the three error types and the DER, and a note of the scoring options."""
    errors = score.miss, score.false_alarm, score.confusion
    rows = "".join(
        f'<tr><th scope="row">{label}</th><td>{seconds:.2f}</td>'
        f"<td>{format_percent(seconds / (score.scored or np.nan))}</td></tr>"
        for label, seconds in zip([*ERROR_COLOURS, "DER"], [*errors, sum(errors)], strict=True)
    )
    mapping = "; ".join(" is ".join(speaker_pair) for speaker_pair in score.mapping.items())
    region = "within the UEM" if options.get("uem") else "from the first reference turn to the last"
    return (
        "<h2>Errors</h2><table><thead><tr><th>Error</th><th>Seconds</th><th>Share</th></tr></thead>"
        f"<tbody>{rows}</tbody></table><p>{score.scored:.2f} s of speech was scored, {region}, "
        f"with a collar of {options.get('collar', 0):g} s and overlap "
        f"{'excluded' if options.get('skip_overlap') else 'included'}. {escape(mapping)}</p>"
    )
