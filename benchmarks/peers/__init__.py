"""Other diarization tools. Each `run_NAME.py` runs in an environment of its own."""
