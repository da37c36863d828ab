"""Standalone notebooks, which run outside the repository: as a download, and on Colab.

Colab opens a notebook from GitHub, and installs nothing. So each download gets a first cell that
does, and the workflow pushes the downloads to a separate branch.
"""

import posixpath
import re
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx

COLAB_BRANCH = "colab"
RELATIVE_LINK_PATTERN = re.compile(r"\]\(([\w./-]+)\.(?:ipynb|md)(?:#([\w-]+))?\)")
INTRODUCTION_TEMPLATE = """\
This is a chapter of [Who Spoke When]({site_url}). It needs the book's package:

    pip install "diarlib[notebooks] @ git+{repository_url}"

On Colab the next cell installs that. Anywhere else it does nothing."""
SETUP_CELL_TEMPLATE = """\
import sys

if "google.colab" in sys.modules:
    !git clone --quiet --depth 1 {repository_url} ~/diarlib-clone
    %cd -q ~/diarlib-clone
    %pip install --quiet ".[notebooks]"
    %cd -q book/{directory}"""


def get_site_url(repository_url: str) -> str:
    """Return the URL at which GitHub Pages serves a repository's book."""
    owner, name = repository_url.split("/")[-2:]
    host = f"{owner.lower()}.github.io"
    return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"


def set_colab_button_url(
    app: Sphinx, docname: str, _template: str, context: dict[str, Any], _doctree: object
) -> None:
    """Make a page's Colab button open its standalone notebook."""
    for group in context.get("header_buttons", []):
        for button in group.get("buttons", []):
            if button["text"] == "Colab":
                project_url = button["url"].partition("/blob/")[0]
                button["url"] = f"{project_url}/blob/{COLAB_BRANCH}/{docname}.ipynb"


def write_standalone_notebooks(app: Sphinx, error: Exception | None) -> None:
    """Replace the plain copy that Sphinx makes of each notebook."""
    for docname in () if error else app.env.found_docs:
        if (path := Path(app.env.doc2path(docname))).suffix == ".ipynb":
            notebook = _make_standalone(app, docname, nbformat.read(path, as_version=4))
            nbformat.write(notebook, Path(app.outdir, "_sources", f"{docname}.ipynb"))


def _make_standalone(app: Sphinx, docname: str, notebook: NotebookNode) -> NotebookNode:
    """Return `notebook` with setup cells, absolute links to the site, and no outputs."""
    repository_url = app.config.html_theme_options["repository_url"].rstrip("/")
    site_url, directory = get_site_url(repository_url), posixpath.dirname(docname)

    def make_link_absolute(link: re.Match[str]) -> str:
        page = posixpath.normpath(f"{directory}/{link[1]}")
        anchor = "#" + app.env.metadata[page]["myst_slugs"][link[2]][1] if link[2] else ""
        return f"]({site_url}{page}.html{anchor})"

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = RELATIVE_LINK_PATTERN.sub(make_link_absolute, cell.source)
        else:
            cell.outputs, cell.execution_count = [], None
    notebook.cells[:0] = [
        new_markdown_cell(
            INTRODUCTION_TEMPLATE.format(site_url=site_url, repository_url=repository_url),
            id="requirements",
        ),
        new_code_cell(
            SETUP_CELL_TEMPLATE.format(repository_url=repository_url, directory=directory),
            id="setup",
        ),
    ]
    return notebook
