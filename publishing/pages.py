"""Convert a notebook's exercises, solutions and notes to MyST directives.

The notebooks are plain Markdown, which every viewer renders. The conversion applies only to the
web page.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx

EXERCISE_PREFIX = "### Exercise: "
SOLUTION_HEADING = "#### Solution"
NOTE_PATTERN = re.compile(r"^> \*\*Note\.\*\* (.*(?:\n>.*)*)", re.MULTILINE)


def rewrite_notebook_source(app: Sphinx, docname: str, source: list[str]) -> None:
    """Add the directives to `source[0]`, the text that Sphinx has read, if it is a notebook."""
    if Path(app.env.doc2path(docname)).suffix == ".ipynb":
        notebook = nbformat.reads(source[0], as_version=4)
        notebook.cells = list(_add_directives(notebook.cells, re.sub(r"[/_]", "-", docname)))
        source[0] = nbformat.writes(notebook)


def _add_directives(cells: Sequence[NotebookNode], label_prefix: str) -> Iterator[NotebookNode]:
    """Yield the page's cells. A solution extends to the next exercise, or to the last cell."""
    exercise_count = 0
    for cell in cells:
        if cell.cell_type == "code":
            if cell.source.startswith("source("):  # the cell's output is the code
                cell.metadata.mystnb = {"code_prompt_show": "Where this comes from"}
            yield cell
        elif cell.source.startswith(EXERCISE_PREFIX):
            if exercise_count:
                yield _create_directive_cell("solution-end")
            exercise_count += 1
            title, _, question = cell.source.removeprefix(EXERCISE_PREFIX).partition("\n")
            yield _create_directive_cell(
                "exercise", title, f":label: {label_prefix}-{exercise_count}\n{question}"
            )
        elif cell.source == SOLUTION_HEADING:
            yield _create_directive_cell(
                "solution-start", f"{label_prefix}-{exercise_count}", ":class: dropdown"
            )
        else:
            yield new_markdown_cell(NOTE_PATTERN.sub(_convert_to_admonition, cell.source))
    if exercise_count:
        yield _create_directive_cell("solution-end")


def _create_directive_cell(name: str, argument: str = "", body: str = "") -> NotebookNode:
    """Return a Markdown cell that holds one directive."""
    return new_markdown_cell(f"````{{{name}}} {argument}\n{body}\n````")


def _convert_to_admonition(quote: re.Match[str]) -> str:
    """Return a note directive for a block quote that starts with **Note.**."""
    return _create_directive_cell("note", body=re.sub(r"\n> ?", "\n", quote[1])).source
