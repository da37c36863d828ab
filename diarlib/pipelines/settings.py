"""A pipeline's settings are the parameters of its stages, after their inputs.

A parameter whose default is a dataclass stands for that dataclass's fields, which lets stages share
a group of settings. A value is validated only if its annotation is `bool`, a `Literal`, or has a
`Range`.
"""

import inspect
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import partial
from numbers import Integral, Real
from types import SimpleNamespace
from typing import Any, Literal, get_args, get_origin

from diarlib.errors import DiarlibError
from diarlib.models.trained import Model
from diarlib.pipelines.pipeline import STAGE_NAMES, Pipeline
from diarlib.types import Range, Seconds

INPUT_COUNTS = dict.fromkeys(STAGE_NAMES, 1) | {"resegment": 3}


class Settings(SimpleNamespace):
    """The value of each of a pipeline's settings, as an attribute."""


def get_settings(pipeline: Pipeline) -> Settings:
    """Return the values that the stages will use."""
    return Settings(**{name: value for name, _, value in _list_settings(pipeline)})


def apply_settings(
    pipeline: Pipeline, values: Mapping[str, Any], model: Model | None = None
) -> Pipeline:
    """Validate `values`, and return a pipeline whose stages are bound to those that they take."""
    settings = [item for item in _list_settings(pipeline) if item[0] not in pipeline.fixed_settings]
    names = dict.fromkeys(name for name, _, _ in settings)
    if unknown := sorted(values.keys() - names):
        raise DiarlibError(
            f"method {pipeline.name!r} has no setting {unknown[0]!r}: it has {', '.join(names)}"
        )
    for name, annotation, default in settings:
        if name not in values and default is inspect.Parameter.empty:
            raise DiarlibError(f"method {pipeline.name!r} requires the setting {name!r}")
        if name in values and (expected := _describe_violation(values[name], annotation)):
            raise DiarlibError(
                f"{name} must be {expected} for method {pipeline.name!r}, got {values[name]!r}"
            )
    arguments = {**values, "model": model} if model else values
    stages: dict[str, Any] = {name: _bind_stage(pipeline, name, arguments) for name in STAGE_NAMES}
    return replace(pipeline, **stages, max_pause=values.get("max_pause", pipeline.max_pause))


def _list_parameters(pipeline: Pipeline, stage_name: str) -> list[inspect.Parameter]:
    """Return a stage's named parameters, other than its inputs."""
    parameters = inspect.signature(getattr(pipeline, stage_name)).parameters.values()
    return [
        p
        for index, p in enumerate(parameters)
        if p.kind is p.KEYWORD_ONLY
        or (p.kind is p.POSITIONAL_OR_KEYWORD and index >= INPUT_COUNTS[stage_name])
    ]


def _list_settings(pipeline: Pipeline) -> Iterator[tuple[str, object, object]]:
    """Yield the name, annotation and value of each setting, once for each stage that takes it."""
    for stage_name in STAGE_NAMES:
        for parameter in _list_parameters(pipeline, stage_name):
            if parameter.name == "model":
                continue
            if is_dataclass(group := parameter.default):
                yield from ((f.name, f.type, getattr(group, f.name)) for f in fields(group))
            else:
                yield parameter.name, parameter.annotation, parameter.default
    yield "max_pause", Seconds, pipeline.max_pause


def _bind_stage(
    pipeline: Pipeline, stage_name: str, values: Mapping[str, object]
) -> Callable[..., object]:
    """Return the stage, bound to those of `values` that it takes."""
    arguments = {}
    for parameter in _list_parameters(pipeline, stage_name):
        if parameter.name in values:
            arguments[parameter.name] = values[parameter.name]
        elif is_dataclass(group := parameter.default) and not isinstance(group, type):
            changes = {f.name: values[f.name] for f in fields(group) if f.name in values}
            arguments[parameter.name] = replace(group, **changes)
    return partial(getattr(pipeline, stage_name), **arguments)


def _describe_violation(value: Any, annotation: object) -> str:
    """Return what `annotation` requires if `value` does not satisfy it, and otherwise ""."""
    annotation = getattr(annotation, "__value__", annotation)  # the target of a type alias
    arguments = (True, False) if annotation is bool else get_args(annotation)
    if annotation is bool or get_origin(annotation) is Literal:
        is_valid = isinstance(value, Hashable) and value in arguments
        return "" if is_valid else " or ".join(map(repr, arguments))
    if not arguments or not isinstance(limits := arguments[-1], Range):
        return ""
    kind, noun = (Integral, "an integer") if arguments[0] is int else (Real, "a number")
    is_number = isinstance(value, kind) and not isinstance(value, bool) and value != math.inf
    if is_number and limits.minimum <= value <= limits.maximum:
        return ""
    upper_limit = f" and <= {limits.maximum:g}" if limits.maximum < math.inf else ""
    return f"{noun} >= {limits.minimum:g}{upper_limit}"
