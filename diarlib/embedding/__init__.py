"""Stage 3: from speech frames to one vector for each segment."""
