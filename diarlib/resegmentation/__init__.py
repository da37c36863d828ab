"""Stage 5: from speaker labels to turns."""
