"""Run jobs in parallel, and cache their results until the code or the inputs change."""

import ast
import hashlib
import shutil
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
from tqdm import tqdm

import diarlib
from diarlib.io.files import write_atomically

NUMERICAL_LIBRARIES = "av", "numpy", "pyroomacoustics", "scipy", "soundfile"
SOURCE_DIRECTORIES = Path(diarlib.__file__).parent, Path(__file__).parents[1]


class Cache:
    """Results on disk, in a directory named for the hash of the code that computed them.

    joblib's `Memory` detects a change in a job's function, but not in the functions that it calls.
    """

    def __init__(
        self, root: Path, jobs: int = -1, source_directories: Sequence[Path] = SOURCE_DIRECTORIES
    ) -> None:
        self.code_hash, self.jobs = _hash_code(source_directories), jobs
        self.directory = root / self.code_hash
        self.directory.mkdir(parents=True, exist_ok=True)
        for stale_directory in set(root.glob("[0-9a-f]" * len(self.code_hash))) - {self.directory}:
            shutil.rmtree(stale_directory)  # gigabytes of simulated audio that cannot be reused

    def run_jobs[T](
        self,
        description: str,
        function: Callable[..., T],
        jobs: Sequence[tuple[Any, ...]],
        input_hash: str,
    ) -> list[T]:
        """Return `function(*job)` for each job. `input_hash` covers the files that the jobs read.

        The cache key contains the job's repr, which must therefore be complete.
        """
        keys = [hash_values(function.__name__, job, input_hash) for job in jobs]
        paths = [self.directory / f"{key}.pkl" for key in keys]
        pending = {path: job for path, job in zip(paths, jobs, strict=True) if not path.exists()}
        completed = joblib.Parallel(self.jobs, return_as="generator_unordered")(
            joblib.delayed(_run_and_store)(function, job, path) for path, job in pending.items()
        )
        cached_count = len(jobs) - len(pending)
        list(tqdm(completed, description, total=len(jobs), initial=cached_count, mininterval=1))
        return [joblib.load(path) for path in paths]


def hash_values(*values: object) -> str:
    """Hash the repr of `values`. Equal values may have different pickles."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:20]


def hash_inputs(paths: Iterable[Path], *values: object) -> str:
    """Hash the names, sizes and modification times of `paths`, together with `values`."""
    file_states = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    return hash_values(file_states, values)


def _hash_code(directories: Sequence[Path]) -> str:
    """Hash the code and models in `directories`, and the numerical libraries' versions.

    Comments, docstrings and formatting are ignored, as is `display/`, which computes no result.
    """
    sources = [path for directory in directories for path in sorted(directory.rglob("*.py"))]
    models = [path for directory in directories for path in sorted(directory.rglob("*.npz"))]
    trees = [_dump_syntax_tree(path) for path in sources if path.parent.name != "display"]
    model_contents = [path.read_bytes() for path in models]
    return hash_values(trees, model_contents, *map(version, NUMERICAL_LIBRARIES))


def _dump_syntax_tree(path: Path) -> str:
    """Return a source file's syntax tree, with empty docstrings."""
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.dump(tree)


def _run_and_store(function: Callable[..., object], job: tuple[Any, ...], path: Path) -> None:
    result = function(*job)
    with write_atomically(path) as temporary_path:
        joblib.dump(result, temporary_path)
