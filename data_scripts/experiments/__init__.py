"""The experiments that write `book/results`, and their runner and cache."""
