"""Stage 1: from samples to features."""
