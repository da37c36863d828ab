"""The corpora: their sources, their installation, and their splits."""
