"""A Sphinx extension that builds the site from the notebooks, and scripts for stored outputs."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from publishing import launching, pages


def setup(app: Sphinx) -> ExtensionMetadata:
    """Register the extension's event handlers."""
    app.connect("source-read", pages.rewrite_notebook_source)
    app.connect("html-page-context", launching.set_colab_button_url, priority=900)
    app.connect("build-finished", launching.write_standalone_notebooks)
    return {"parallel_read_safe": True}
