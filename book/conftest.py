"""nbval compares a cell's stream output, and the plain-text form of its rich output."""

RICH_MIME_TYPES = ("text/html", "text/markdown", "application/vnd.jupyter.widget-view+json")


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += RICH_MIME_TYPES
