"""Schedule the turns of a simulated conversation. An interval is a range of 10 ms frames."""

import numpy as np

from data_scripts.simulation.audio import FRAME_RATE
from diarlib.annotation import Turns
from diarlib.errors import DiarlibError

type Intervals = list[range]

MAX_SAMPLING_ATTEMPTS = 200  # to find speakers with enough speech for a schedule


def sample_intervals(
    timings: list[Turns], seconds: int, rng: np.random.Generator
) -> list[Intervals]:
    """Return each speaker's intervals in a random excerpt of a real conversation."""
    candidates = [timing for timing in timings if timing[-1].end >= seconds]
    if not candidates:
        max_seconds = int(max(timing[-1].end for timing in timings))
        raise DiarlibError(f"seconds must be <= {max_seconds} for this split, got {seconds}")
    timing = candidates[rng.integers(len(candidates))]
    offset = rng.uniform(0, timing[-1].end - seconds)
    by_speaker: dict[str, Intervals] = {speaker: [] for speaker in timing.speakers}
    for turn in timing:
        start, end = np.clip([turn.start - offset, turn.end - offset], 0, seconds)
        if interval := range(round(FRAME_RATE * start), round(FRAME_RATE * end)):
            by_speaker[turn.speaker].append(interval)
    return list(by_speaker.values())


def count_frames(intervals: Intervals) -> int:
    """Return the total length of `intervals`."""
    return sum(map(len, intervals))


def subtract_intervals(intervals: Intervals, excluded: Intervals) -> Intervals:
    """Return the parts of `intervals` that no interval of `excluded` covers."""
    for other in excluded:
        before = [range(part.start, min(part.stop, other.start)) for part in intervals]
        after = [range(max(part.start, other.stop), part.stop) for part in intervals]
        intervals = list(filter(None, before + after))
    return sorted(intervals, key=lambda interval: interval.start)


def split_roles(roles: list[Intervals], count: int, rng: np.random.Generator) -> list[Intervals]:
    """Split the longest role at random until there are `count`. Return them longest first."""
    while len(roles := sorted(roles, key=count_frames, reverse=True)) < count:
        assignment = rng.integers(2, size=len(roles[0]))
        halves = [[roles[0][i] for i in np.flatnonzero(assignment == half)] for half in (0, 1)]
        roles = halves + roles[1:]
    return roles


def reassign_intervals(
    first: Intervals, second: Intervals, share: float, rng: np.random.Generator
) -> list[Intervals]:
    """Move random intervals to the dominant side, until the other has `share` of the speech."""
    major, minor = sorted([first, second], key=count_frames, reverse=True)
    for interval in [minor[index] for index in rng.permutation(len(minor))]:
        added = subtract_intervals([interval], major)
        min_frames = share / (1 - share) * (count_frames(major) + count_frames(added))
        if count_frames(minor) - len(interval) >= min_frames:
            major, minor = major + added, [other for other in minor if other != interval]
    return [sorted(major, key=lambda interval: interval.start), minor]
