"""Stage 2: voice activity detection (VAD), from features to speech regions."""
