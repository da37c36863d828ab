import pytest

from diarlib import DiarlibError
from diarlib.display import source, table


def test_table_escapes_cells():
    html = table(["<script>"], [["<script>"]]).html
    assert "<th>&lt;script&gt;</th>" in html
    assert "<td>&lt;script&gt;</td>" in html


def test_table_text_holds_every_cell():
    assert repr(table(["a", "b"], [[1, "x\ny"]])) == "a | b\n1 | x y"


@pytest.mark.parametrize(("header", "rows"), [(1, []), (["a"], None), (["a"], [1])])
def test_table_rejects_non_iterable(header, rows):
    with pytest.raises(DiarlibError, match="must be an iterable"):
        table(header, rows)


def test_source_shows_function_definition():
    assert source(table)._repr_markdown_().startswith("```python\ndef table(")


@pytest.mark.parametrize("function", ["table", len])
def test_source_rejects_object_without_source_code(function):
    with pytest.raises(DiarlibError, match="functions must have Python source code"):
        source(function)
