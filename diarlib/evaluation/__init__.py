"""Evaluation metrics: diarization error rates, detection error rates and bootstrap intervals."""
