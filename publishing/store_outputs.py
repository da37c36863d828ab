"""Run notebooks, and store in them the text that nbval compares.

Images, audio and widgets are omitted. They are large, and the book's build regenerates them.
Cells that the page collapses are marked so that JupyterLab collapses them too.
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from publishing.pages import SOLUTION_HEADING


def store_outputs(path: Path) -> None:
    """Run one notebook in its own directory, and write it back with text outputs only."""
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": path.parent}}
    NotebookClient(
        notebook, resources=resources, record_timing=False, coalesce_streams=True
    ).execute()
    notebook.metadata.pop("widgets", None)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in notebook.cells:
        if "hide-input" in cell.metadata.get("tags", []):
            cell.metadata.jupyter = {"source_hidden": True}
        if cell.source == SOLUTION_HEADING:
            cell.metadata["jp-MarkdownHeadingCollapsed"] = True
        for output in cell.get("outputs", []):
            if "data" in output:
                output.data, output.metadata = {"text/plain": output.data["text/plain"]}, {}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        store_outputs(Path(argument))
