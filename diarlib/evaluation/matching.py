"""Score many recordings at once, by matching their ids."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from diarlib.annotation import Turns, check_seconds
from diarlib.errors import DiarlibError, check_type
from diarlib.evaluation.der import Score, pool_scores, score_recording
from diarlib.types import Region

logger = logging.getLogger("diarlib")


def score_recordings(
    reference: Turns,
    hypothesis: Turns,
    uem: Mapping[str, Sequence[Region]] | None = None,
    *,
    collar: float = 0.0,
    skip_overlap: bool = False,
) -> Score:
    """Score each recording of the reference, and pool them. Unmatched ids are logged."""
    check_collar(collar)
    check_type("skip_overlap", skip_overlap, int | np.bool_, "True or False")
    references, hypotheses = reference.by_recording(), hypothesis.by_recording()
    if not references:
        raise DiarlibError("the reference holds no turns")
    if uem is not None and not uem:
        raise DiarlibError("the UEM holds no regions")
    if len(references) == len(hypotheses) == 1 and "" in {
        *references,
        *hypotheses,
    }:  # an array has no id
        hypotheses = dict.fromkeys(references, hypothesis)
    for role, ids in ("hypothesis", hypotheses), ("UEM", uem):
        if ids and references.keys().isdisjoint(ids):
            raise DiarlibError(
                f"the reference and the {role} share no recording id: "
                f"one has {min(references)!r}, the other {min(ids)!r}"
            )
    _log_unmatched_ids(
        references.keys() - hypotheses, "not in the hypothesis, so counted as all missed"
    )
    _log_unmatched_ids(hypotheses.keys() - references, "not in the reference, so not scored")
    if uem is not None:
        _log_unmatched_ids(
            references.keys() - uem, "not in the UEM, so scored from first to last reference turn"
        )
    scores = {
        name: score_recording(
            turns,
            hypotheses.get(name, Turns()),
            (uem or {}).get(name),
            collar=collar,
            skip_overlap=skip_overlap,
        )
        for name, turns in references.items()
    }
    return pool_scores(scores)


def check_collar(collar: float) -> None:
    """Raise DiarlibError unless `collar` is a non-negative number of seconds."""
    check_seconds("collar", collar)


def _log_unmatched_ids(ids: set[str], consequence: str) -> None:
    if ids:
        others = f" and {len(ids) - 1} more" if len(ids) > 1 else ""
        logger.warning("%s%s: %s", min(ids), others, consequence)
