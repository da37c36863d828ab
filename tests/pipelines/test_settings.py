from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np
import pytest

import diarlib
from diarlib import DiarlibError
from diarlib.pipelines.settings import apply_settings, get_settings
from diarlib.types import Range

NAP = diarlib.get_pipeline("nap")


@dataclass(frozen=True)
class Weights:
    alpha: float = 0.5
    beta: Annotated[int, Range(1, 9)] = 2


def get_annotated_alpha(embeddings, alpha: float = 0.5):
    return alpha


def get_unannotated_alpha(embeddings, *, alpha=0.5):
    return alpha


def get_grouped_alpha(embeddings, weights=Weights()):
    return weights.alpha


class AlphaStage:
    def __call__(self, embeddings, alpha=0.5):
        return alpha


@pytest.fixture(
    params=[
        get_annotated_alpha,
        get_unannotated_alpha,
        get_grouped_alpha,
        AlphaStage(),
        partial(lambda embeddings, alpha: alpha, alpha=0.5),
    ],
    ids=["annotated", "unannotated", "dataclass", "callable object", "partial"],
)
def pipeline(request):
    return replace(NAP, cluster=request.param)


def test_stage_parameter_is_setting(pipeline):
    assert get_settings(pipeline).alpha == 0.5
    assert apply_settings(pipeline, {}).cluster(None) == 0.5


def test_setting_value_reaches_stage(pipeline):
    configured = apply_settings(pipeline, {"alpha": 0.9})
    assert get_settings(configured).alpha == 0.9
    assert configured.cluster(None) == 0.9


def test_settings_can_be_applied_twice(pipeline):
    configured = apply_settings(apply_settings(pipeline, {"alpha": 0.9}), {"passes": 1})
    assert configured.cluster(None) == 0.9


def test_diarize_passes_custom_setting():
    def split_at_fraction(embeddings, alpha: float = 0.5):
        return embeddings.segments[:, 0] > alpha * 100

    method = replace(diarlib.get_pipeline(), cluster=split_at_fraction)
    result = diarlib.diarize(diarlib.example(), method=method, alpha=0.2)
    assert result.settings.alpha == 0.2
    change_time = min(turn.start for turn in result if turn.speaker == "speaker_2")
    assert change_time == pytest.approx(20, abs=1)


def test_shared_setting_reaches_each_stage():
    stages = {"embed": get_annotated_alpha, "cluster": get_grouped_alpha}
    configured = apply_settings(replace(NAP, **stages), {"alpha": 0.9})
    assert configured.embed(None) == configured.cluster(None) == 0.9


def test_setting_without_default_is_required():
    method = replace(NAP, cluster=lambda embeddings, alpha: alpha)
    assert apply_settings(method, {"alpha": 0.9}).cluster(None) == 0.9
    with pytest.raises(DiarlibError, match="requires the setting 'alpha'"):
        apply_settings(method, {})


def test_fixed_setting_cannot_be_changed(pipeline):
    with pytest.raises(DiarlibError, match="no setting 'alpha'"):
        apply_settings(replace(pipeline, fixed_settings=("alpha",)), {"alpha": 0.9})


def test_pca_fixes_nap_order_at_zero():
    assert get_settings(diarlib.get_pipeline("pca")).nap_order == 0


def test_unknown_setting_error_lists_available_settings(pipeline):
    with pytest.raises(DiarlibError, match=r"no setting 'alfa': it has .*alpha"):
        apply_settings(pipeline, {"alfa": 0.9})


def test_max_pause_is_setting_of_every_pipeline():
    assert apply_settings(NAP, {"max_pause": 0}).max_pause == 0


@pytest.mark.parametrize("value", [1, 9, np.int64(3)])
def test_value_within_range_is_accepted(value):
    configured = apply_settings(replace(NAP, cluster=get_grouped_alpha), {"beta": value})
    assert get_settings(configured).beta == value


@pytest.mark.parametrize("value", [0, 10, 2.0, True, "2", None, [2]])
def test_invalid_integer_is_rejected(value):
    with pytest.raises(DiarlibError, match=r"beta must be an integer >= 1 and <= 9 for .*, got"):
        apply_settings(replace(NAP, cluster=get_grouped_alpha), {"beta": value})


@pytest.mark.parametrize("value", [-0.1, np.nan, np.inf, "1", 1j, np.ones(2)])
@pytest.mark.parametrize("name", ["drift", "max_pause"])
def test_invalid_number_is_rejected(name, value):
    with pytest.raises(DiarlibError, match=f"{name} must be a number >= 0 for method 'nap', got"):
        apply_settings(NAP, {name: value})
