import pytest

from data_scripts.experiments.cache import Cache, hash_inputs


@pytest.fixture
def run_jobs(tmp_path):
    """Square `values` through the cache, and return those that were computed."""
    (tmp_path / "model.py").write_text("'Docstring.'\na = 1")
    (tmp_path / "input").write_text("one")

    def run_jobs(*values, interrupt_at=None):
        computed = []

        def square(value):
            if value == interrupt_at:
                raise KeyboardInterrupt
            computed.append(value)
            return value**2

        cache = Cache(tmp_path / "cache", jobs=1, source_directories=[tmp_path])
        jobs, input_hash = [(value,) for value in values], hash_inputs([tmp_path / "input"])
        assert cache.run_jobs("", square, jobs, input_hash) == [value**2 for value in values]
        return computed

    return run_jobs


def test_cache_resumes_after_interrupt(run_jobs):
    with pytest.raises(KeyboardInterrupt):
        run_jobs(1, 2, 3, interrupt_at=3)
    assert run_jobs(1, 2, 3) == [3]


def test_cache_computes_only_new_jobs(run_jobs):
    run_jobs(1, 2)
    assert run_jobs(1, 4) == [4]


def test_cache_ignores_comments_and_docstrings(run_jobs, tmp_path):
    run_jobs(1, 2)
    (tmp_path / "model.py").write_text("'Another docstring.'\na = 1  # a comment")
    assert run_jobs(1, 2) == []


@pytest.mark.parametrize("name", ["model.py", "input"])
def test_cache_is_invalidated_by_changed_file(run_jobs, tmp_path, name):
    run_jobs(1, 2)
    (tmp_path / name).write_text("a = 2")
    assert run_jobs(1, 2) == [1, 2]


def test_cache_deletes_results_of_previous_code(run_jobs, tmp_path):
    run_jobs(1)
    (tmp_path / "model.py").write_text("a = 2")
    run_jobs(1)
    assert len(list((tmp_path / "cache").iterdir())) == 1
