"""Pool, print and write the result rows of an experiment."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import diarlib
from diarlib.evaluation.der import format_percent
from diarlib.io.files import write_text
from diarlib.io.tables import escape_csv_formula

type Row = dict[str, Any]
SCORE_COMPONENTS = "scored", "miss", "false_alarm", "confusion"


def convert_score_to_row(score: diarlib.Score) -> Row:
    """Return each of SCORE_COMPONENTS, in seconds."""
    return {component: round(getattr(score, component), 2) for component in SCORE_COMPONENTS}


def pool_scores(rows: list[Row]) -> diarlib.Score:
    """Return the sum of the scores in `rows`."""
    totals: Row = {component: sum(row[component] for row in rows) for component in SCORE_COMPONENTS}
    return diarlib.Score(**totals)


def print_summary(rows: list[Row], metric: str) -> None:
    """Print each system's pooled `metric`, "der" or "speaker_error", with a column for each set."""
    set_names = list(dict.fromkeys(row["set"] for row in rows))
    print(f"{metric.replace('_', ' '):30}", *(f"{name:>15}" for name in set_names))
    for system in dict.fromkeys(row["system"] for row in rows):
        cells = []
        for name in set_names:
            group = [row for row in rows if (row["set"], row["system"]) == (name, system)]
            cells.append(format_percent(getattr(pool_scores(group), metric)) if group else "")
        print(f"{system:30}", *(f"{cell:>15}" for cell in cells))


def write_results(path: Path, rows: Sequence[Mapping[str, Any]], settings: object) -> None:
    """Write `rows` to `path` with the suffix .csv, and `settings` with the suffix .json."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerows([list(rows[0]), *(map(escape_csv_formula, row.values()) for row in rows)])
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(table.getvalue(), path.with_suffix(".csv"))
    write_text(json.dumps(settings, indent=1) + "\n", path.with_suffix(".json"))
    print(f"wrote {path.with_suffix('.csv')}")
