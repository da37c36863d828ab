"""Draw the figure of the README and the landing page: `python -m publishing.picture`."""

from pathlib import Path

import numpy as np
import soundfile

import diarlib
from diarlib.display.figures import axes, draw_turns

DURATION_SECONDS = 45
ENVELOPE_RATE = 50  # Hz


def main() -> None:
    """Plot the start of the embedded call's waveform above the default method's turns."""
    samples, sample_rate = soundfile.read(audio := diarlib.example("call.wav"))
    peaks = (
        np.abs(samples[: DURATION_SECONDS * sample_rate])
        .reshape(ENVELOPE_RATE * DURATION_SECONDS, -1)
        .max(axis=1)
    )
    figure, (waveform_axes, turn_axes) = axes(2, height=1.9, sharex=True)
    times = np.arange(len(peaks)) / ENVELOPE_RATE
    waveform_axes.fill_between(times, -peaks, peaks, color="0.35", linewidth=0)
    waveform_axes.set_yticks([0], ["sound"])
    draw_turns(turn_axes, diarlib.diarize(audio))
    turn_axes.set(xlim=(0, DURATION_SECONDS), xlabel="time (s)")
    figure.savefig(Path(__file__).parents[1] / "book/_static/who_spoke_when.png")


if __name__ == "__main__":
    main()
