"""The methods by name."""

from diarlib.errors import DiarlibError
from diarlib.pipelines import aronowitz, bic, subspace, tomasek
from diarlib.pipelines.pipeline import Pipeline

_BUILTIN = subspace.SUBSPACE, aronowitz.NAP, aronowitz.PCA, bic.BIC, tomasek.EHMM, tomasek.EHMM_FA
METHODS = {pipeline.name: pipeline for pipeline in _BUILTIN}
DEFAULT_METHOD = "subspace"


def get_pipeline(method: str | Pipeline = DEFAULT_METHOD) -> Pipeline:
    """Return the pipeline of a name in `diarlib.METHODS`. A pipeline is returned as it is.

    Example:
        >>> import dataclasses
        >>> def split_in_half(embeddings):
        ...     starts = embeddings.segments[:, 0]
        ...     return starts > starts.mean()
        >>> pipeline = dataclasses.replace(diarlib.get_pipeline("subspace"), cluster=split_in_half)
        >>> diarlib.diarize(diarlib.example("call.wav"), method=pipeline).speakers
        ['speaker_1', 'speaker_2']
    """
    if isinstance(method, Pipeline):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise DiarlibError(
            f"method must be a Pipeline or one of {', '.join(METHODS)}, got {method!r}"
        )
    return METHODS[method]


def is_builtin(pipeline: Pipeline) -> bool:
    """Return whether all of a pipeline's code is diarlib's own."""
    return pipeline in _BUILTIN
