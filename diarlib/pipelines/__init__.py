"""The pipeline, its driver, and one module for each method."""
