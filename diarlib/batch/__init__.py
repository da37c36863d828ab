"""Diarize many recordings: discover them, plan a job for each, run the jobs, save the results."""

from diarlib.batch.runner import Batch, diarize_all

__all__ = ["Batch", "diarize_all"]
