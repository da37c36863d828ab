"""Type aliases that the whole package shares."""

import math
import os
from collections.abc import Callable, Iterable
from typing import Annotated, Any, NamedTuple

from numpy.typing import NDArray

type Array = NDArray[Any]  # each docstring states the shape
type Region = tuple[float, float]  # start and end, in seconds
type PathLike = str | os.PathLike[str]
# Given a sample rate in Hz, yields consecutive chunks of shape (channels, samples).
type AudioSource = Callable[[int], Iterable[Array]]


class Range(NamedTuple):
    """The valid values of a numeric setting, as in `Annotated[float, Range(0, 1)]`."""

    minimum: float
    maximum: float = math.inf


type Count = Annotated[int, Range(0)]
type PositiveCount = Annotated[int, Range(1)]
type GmmOrder = Annotated[int, Range(1, 256)]
type Seconds = Annotated[float, Range(0)]
type PositiveFloat = Annotated[float, Range(1e-3)]
