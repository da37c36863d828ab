import pytest


@pytest.fixture
def corpus_directory(corpus_directory):
    """The data directory, if it holds the simulators' training speech as well."""
    if not (corpus_directory / "speechocean762").is_dir():
        pytest.skip("needs the training corpora: make training-data")
    return corpus_directory
