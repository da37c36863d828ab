"""DER and JER, against md-eval, published cases and brute force."""

import itertools
import math
import pickle
import re
import subprocess
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diarlib
from diarlib import DiarlibError, Turn

TIME_FIELDS = "scored", "miss", "false_alarm", "confusion"
EVENTS = {  # the maximum count and duration, and the orthography and subtype fields
    "NOSCORE": (2, 4, "<NA> <NA>"),
    "NON-LEX": (15, 1.5, "<NA> laugh"),
    "LEXEME": (40, 1, "7 lex"),
    "SEGMENT": (1, 20, "<NA> eval"),
    "NON-SPEECH": (2, 5, "<NA> noise"),
}
TURN_LISTS = st.lists(
    st.builds(
        lambda start, duration, speaker: Turn(start, start + duration, speaker),
        *(st.integers(0, 12), st.integers(0, 5), st.sampled_from("abcd")),
    ),
    min_size=1,
    max_size=10,
)


def run_md_eval(ref, hyp, uem, collar, skip_overlap):
    """Each recording's four times and DER in percent, and those of "ALL"."""
    command = ["sctk", "md-eval", "-af", "-r", ref, "-s", hyp, "-c", str(collar)]
    command += ["-u", uem] * bool(uem) + ["-1"] * skip_overlap
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    numbers = r"(?:SPEAKER (?:ERROR )?TIME|DIARIZATION ERROR) = *([\d.]+)"
    sections = text.split("Speaker Diarization for ")[1:]
    return {
        s.split()[0].removeprefix("f="): [*map(float, re.findall(numbers, s))] for s in sections
    }


def get_figures(score):
    return [*(getattr(score, name) for name in TIME_FIELDS), 100 * score.der]


def generate_turns(rng, recording, prefix, abut_probability=0.2):
    """Turns that overlap each other and themselves, and sometimes abut."""
    turns = []
    for speaker in range(rng.integers(1, 6)):
        end = 0
        for _ in range(rng.integers(4, 10)):
            start = (
                end
                if rng.random() < abut_probability
                else max(0, round(end + rng.uniform(-1, 14), 3))
            )
            end = round(start + rng.uniform(0.05, 7), 3)
            turns.append(Turn(start, end, f"{prefix}{speaker}", recording))
    return turns


def generate_rttm_text(rng, turns):
    """SPEAKER lines with confidences in every notation."""
    confidences = rng.choice(["<NA>", "1", "0", "1e-05", "0.9"], len(turns))
    return "".join(
        f"SPEAKER {t.recording} 1 {t.start} {t.duration:.3f} <NA> <NA> {t.speaker} {value} <NA>\n"
        for t, value in zip(turns, confidences, strict=True)
    )


def generate_event_text(rng, turns, kinds):
    """Lines of other types. They start after the first turn, and tie with no turn's boundary."""
    first = min(turn.start for turn in turns)
    return "".join(
        f"{kind} {turns[0].recording} 1 {first + rng.uniform(1, 90):.6f} "
        f"{rng.uniform(0.1, max_duration):.6f} {fields} r0 <NA> <NA>\n"
        for kind, (max_count, max_duration, fields) in EVENTS.items()
        if kind in kinds
        for _ in range(rng.integers(max_count + 1))
    )


@pytest.mark.parametrize("with_uem", [False, True])
@pytest.mark.parametrize("skip_overlap", [False, True])
@pytest.mark.parametrize("collar", [0, 0.1, 0.25])
def test_random_cases_equal_md_eval(sctk, tmp_path, collar, skip_overlap, with_uem):
    rng = np.random.default_rng([int(100 * collar), skip_overlap, with_uem])
    names = [f"case{i}" for i in range(25)]
    ref, hyp, uem = tmp_path / "ref.rttm", tmp_path / "hyp.rttm", tmp_path / "all.uem"
    has_md_eval_fault = skip_overlap and not collar  # see the next test
    kinds = EVENTS.keys() - {"NON-LEX"} if has_md_eval_fault else EVENTS.keys()
    references = [generate_turns(rng, x, "r", 0 if has_md_eval_fault else 0.2) for x in names]
    ref.write_text(
        "".join(generate_rttm_text(rng, x) + generate_event_text(rng, x, kinds) for x in references)
    )
    hyp.write_text("".join(generate_rttm_text(rng, generate_turns(rng, x, "h")) for x in names[1:]))
    with uem.open("w") as file:
        for name in names[:-1]:
            uem_id = rng.choice([name, f"{name}.sph", f"audio/{name}.sph", f"/data/{name}"])
            for start, end in np.cumsum(rng.uniform([0, 25, 1, 1], [3, 85, 9, 40])).reshape(2, 2):
                file.write(f"{uem_id} 1 {start:.4f} {end:.4f}\n")
    uem = uem if with_uem else None
    total = diarlib.score(ref, hyp, uem=uem, collar=collar, skip_overlap=skip_overlap)
    expected = run_md_eval(ref, hyp, uem, collar, skip_overlap)
    assert expected.keys() == {"ALL", *names}
    for name, score in {"ALL": total, **total.recordings}.items():
        assert get_figures(score) == pytest.approx(expected[name], abs=0.006), name


def test_skip_overlap_excludes_overlap_that_md_eval_scores(sctk, tmp_path):
    """md-eval -1 scores an overlap that starts as another ends, if a UEM region ends in it."""
    ref, uem = tmp_path / "ref.rttm", tmp_path / "all.uem"
    turns = [Turn(0, 9, "A", "x"), Turn(2, 4, "B", "x"), Turn(4, 8, "C", "x")]
    diarlib.Diarization(turns).write(ref)
    uem.write_text("x 1 0 6\n")
    assert run_md_eval(ref, ref, uem, 0, True)["x"][0] == 6
    assert diarlib.score(ref, ref, uem=uem, skip_overlap=True).scored == 2


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [31.05, 3.73, 1.04, 3.42, 26.39]),
        ({"collar": 0.2}, [23.95, 2.38, 0.50, 2.93, 24.26]),
        ({"uem": "ref.uem"}, [13.79, 0.31, 0.56, 0.46, 9.67]),
        ({"skip_overlap": True}, [24.27, 1.20, 1.04, 3.42, 23.36]),
        ({"collar": 0.25, "skip_overlap": True}, [18.42, 0.79, 0.40, 2.78, 21.53]),
    ],
)
def test_der_matches_spyder_case(public_cases, monkeypatch, options, expected):
    monkeypatch.chdir(public_cases / "spyder")
    score = diarlib.score("ref.rttm", "hyp.rttm", **options)
    assert get_figures(score) == pytest.approx(expected, abs=0.006)


def test_jer_matches_dscore_case(public_cases):
    score = diarlib.score(public_cases / "dscore/ref.rttm", public_cases / "dscore/sys.rttm")
    assert 100 * score.jer == pytest.approx(33.246, abs=0.001)


@pytest.mark.parametrize("number", [1, 2, 3, 6])
def test_nist_cases_equal_md_eval(sctk, public_cases, number):
    stem = public_cases / f"sctk_md-eval/sd_test{number}"
    ref, hyp, uem = f"{stem}.ref.rttm", f"{stem}.sys.rttm", f"{stem}.uem"
    score = diarlib.score(ref, hyp, uem=uem, skip_overlap=True)
    assert get_figures(score) == pytest.approx(
        run_md_eval(ref, hyp, uem, 0, True)["ALL"], abs=0.006
    )


@pytest.mark.parametrize(
    "regions",
    [
        [(8, 10)],  # ends with a turn
        [(11, 12)],  # ends where a turn starts
        [(10, 11)],  # starts where a turn ends
        [(9.2, 9.8), (10.3, 11)],  # the margins meet at the end of a turn
        [(21, 22)],  # follows the last turn
    ],
)
@pytest.mark.parametrize("collar", [0, 0.1])
def test_non_lex_at_turn_boundary_equals_md_eval(sctk, tmp_path, regions, collar):
    ref, hyp, uem = tmp_path / "ref.rttm", tmp_path / "hyp.rttm", tmp_path / "all.uem"
    text = diarlib.Diarization([Turn(0, 10, "A", "x"), Turn(12, 20, "B", "x")]).as_text()
    events = (f"NON-LEX x 1 {a} {b - a:.1f} <NA> cough A <NA> <NA>\n" for a, b in regions)
    ref.write_text(text + "".join(events))
    diarlib.Diarization([Turn(0, 30, "a", "x")]).write(hyp)
    uem.write_text("x 1 0 30\n")
    actual = get_figures(diarlib.score(ref, hyp, uem=uem, collar=collar))
    assert actual == pytest.approx(run_md_eval(ref, hyp, uem, collar, False)["x"], abs=0.006)


@pytest.mark.parametrize(
    "load",
    [
        lambda path: path.parent,
        diarlib.read,
        lambda path: diarlib.read(path).rename({"A": "Ann"}),
        lambda path: diarlib.Diarization(diarlib.read(path)),
        lambda path: pickle.loads(pickle.dumps(diarlib.read(path).by_recording()["x"])),
    ],
)
def test_noscore_regions_survive_conversion(tmp_path, load):
    (path := tmp_path / "ref.rttm").write_text(
        "SPEAKER x 1 0 10 <NA> <NA> A <NA> <NA>\nNOSCORE x 1 4 3 <NA> <NA> <NA> <NA> <NA>\n"
        "NOSCORE y 1 0 2 <NA> <NA> <NA> <NA> <NA>\n"
    )
    assert diarlib.score(load(path), [Turn(0, 10, "a", "x")]).scored == 7


@given(TURN_LISTS, TURN_LISTS, st.permutations("abcd"), st.sampled_from([0, 0.25]), st.booleans())
def test_score_is_invariant_to_renaming(reference, hypothesis, new_names, collar, skip_overlap):
    names = dict(zip("abcd", new_names, strict=True))
    renamed = ([replace(t, speaker=names[t.speaker]) for t in x] for x in (reference, hypothesis))
    options = {"collar": collar, "skip_overlap": skip_overlap}
    expected = diarlib.score(reference, hypothesis, **options).as_dict()
    assert diarlib.score(*renamed, **options).as_dict() == pytest.approx(expected)


def test_memory_does_not_grow_with_speakers_times_turns():
    reference = [Turn(n, n + 1, f"r{n % 2000}") for n in range(10_000)]
    hypothesis = [Turn(n + 0.25, n + 1.25, f"h{n % 2000}") for n in range(10_000)]
    tracemalloc.start()
    score = diarlib.score(reference, hypothesis)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score.der == pytest.approx(0.25)
    assert peak_bytes < 2000 * 20_000 * 8  # one dense float64 activity matrix


def test_score_rejects_too_many_speaker_pairs():
    turns = [Turn(n, n + 1, str(n)) for n in range(10_000)]
    with pytest.raises(DiarlibError, match="speaker pairs, got 10,000 reference by 10,000"):
        diarlib.score(turns, turns)


@pytest.mark.parametrize("seed", range(10))
def test_jer_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    ref, hyp = generate_turns(rng, "", "r"), generate_turns(rng, "", "h")

    def get_frame_sets(turns):
        return [
            {
                ms
                for t in turns
                if t.speaker == s
                for ms in range(round(1000 * t.start), round(1000 * t.end))
            }
            & set(range(5000, 60000, 10))
            for s in {t.speaker for t in turns}
        ]

    ref_sets, hyp_sets = [x for x in get_frame_sets(ref) if x], get_frame_sets(hyp)
    index = [[len(r & h) / len(r | h) for h in hyp_sets] + [0] * 5 for r in ref_sets]
    best = max(
        sum(row[j] for row, j in zip(index, order, strict=False))
        for order in itertools.permutations(range(5))
    )
    score = diarlib.score(ref, hyp, uem=[(5, 60)], collar=0.25, skip_overlap=True)
    assert score.jer == pytest.approx(1 - best / len(ref_sets))


def test_score_matches_hand_computed_case():
    reference = [Turn(0, 6, "Ann"), Turn(6, 10, "Bob")]
    score = diarlib.score(
        reference, [Turn(0, 7, "x"), Turn(7, 9, "y"), Turn(11, 14, "y")], uem=[(0, 12)]
    )
    assert get_figures(score) == pytest.approx([10, 1, 1, 1, 30])
    assert score.speaker_error == pytest.approx(1 / 9)
    assert score.jer == pytest.approx((1 / 7 + 3 / 5) / 2)
    assert score.mapping == {"x": "Ann", "y": "Bob"}


def test_pooled_score_sums_seconds():
    reference = [Turn(0, 9, "A", "long"), Turn(0, 1, "A", "short")]
    score = diarlib.score(reference, [Turn(0, 9, "x", "long")])
    assert score.recordings["short"].der == 1
    assert score.der == 0.1
    assert score.jer == 0.5


def test_unmatched_recordings_are_logged(caplog):
    reference = [Turn(0, 9, "A", "long"), Turn(0, 1, "A", "short")]
    diarlib.score(reference, [Turn(0, 9, "x", "long"), Turn(0, 5, "x", "extra")])
    assert [message.split(":")[0] for message in caplog.messages] == ["short", "extra"]


def test_uem_iterator_applies_to_every_recording():
    reference = [Turn(0, 10, "a", name) for name in ("x", "y")]
    assert diarlib.score(reference, reference, uem=zip([0], [5], strict=True)).scored == 10


def test_der_is_undefined_without_scored_time():
    score = diarlib.score([Turn(1, 1.4, "A")], [Turn(1, 2, "x")], collar=0.25)
    assert math.isnan(score.der)
    assert score.as_dict()["der"] is None
    assert "DER undefined" in repr(score)


@pytest.mark.parametrize(
    ("hypothesis", "options", "message"),
    [
        ("b", {}, "hypothesis share no recording id: one has 'a', the other 'b'"),
        ("a", {"uem": {"c": [(0, 1)]}}, "UEM share no recording id"),
        ("a", {"collar": -1}, "collar must be .* got -1"),
        ("a", {"collar": "1"}, "collar must be a number .* got '1'"),
        ("a", {"skip_overlap": "no"}, "skip_overlap must be True or False, got 'no'"),
        ("a", {"uem": 3}, "uem must be .* got 3"),
        ("a", {"uem": (0, 1)}, "regions must be"),
        ("a", {"uem": {"a": 3}}, "regions must be"),
        ("a", {"uem": {1: [(0, 1)]}}, "key of uem"),
        ("a", {"uem": [("0", "1")]}, "start must be a number"),
        ("a", {"uem": [(2, 1)]}, "from 2 s to 1 s"),
    ],
)
def test_score_rejects_invalid_argument(hypothesis, options, message):
    with pytest.raises(DiarlibError, match=message):
        diarlib.score([Turn(0, 1, "A", "a")], [Turn(0, 1, "x", hypothesis)], **options)
