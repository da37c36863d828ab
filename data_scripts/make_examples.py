"""Write the embedded recordings, from the telephone prompts that Debian packages.

apt-get install asterisk-core-sounds-{en,fr,it,ru}-{wav,g722} asterisk-prompt-it-menardi-wav
python -m data_scripts.make_examples
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import soundfile

import diarlib
from data_scripts.simulation import examples
from data_scripts.simulation.audio import TELEPHONE_RATE
from data_scripts.simulation.rooms import ROOM_RATE


def main() -> None:
    """Write each recording with its reference. Calls are µ-law, as on the telephone network."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sounds", type=Path, default=Path("/usr/share/asterisk/sounds"))
    parser.add_argument("--output", type=Path, default=Path(diarlib.__file__).parent / "assets")
    args = parser.parse_args()
    for directory in examples.SPEAKER_DIRECTORIES.values():
        if not any((args.sounds / directory).glob("*.wav")):
            sys.exit(f"{args.sounds / directory}: no WAV files. --help lists the packages")
    for name in examples.EXAMPLE_CALLS:
        samples, turns = examples.assemble_call(name, args.sounds)
        soundfile.write(args.output / f"{name}.wav", samples, TELEPHONE_RATE, "ULAW")
        diarlib.Diarization(turns).write(args.output / f"{name}.rttm")
    meeting = examples.assemble_meeting(args.sounds)
    path, channel_count = args.output / "meeting.ogg", len(meeting.samples)
    with soundfile.SoundFile(path, "w", ROOM_RATE, channel_count, compression_level=1.0) as file:
        for chunk in np.array_split(meeting.samples.T, 200):  # one long write can crash libvorbis
            file.write(chunk)
    diarlib.Diarization(meeting.reference).write(args.output / "meeting.rttm")


if __name__ == "__main__":
    main()
