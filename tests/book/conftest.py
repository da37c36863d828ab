"""The built book, served on the loopback interface."""

import functools
import http.server
import threading
from pathlib import Path

import pytest


class SilentRequestHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def build_directory():
    directory = Path(__file__).parents[2] / "_build/html"
    assert (directory / "index.html").exists(), "run `make book` first"
    return directory


@pytest.fixture(scope="session")
def site_url(build_directory):
    """The book's URL, which is below the server's root, as on GitHub Pages."""
    handler = functools.partial(SilentRequestHandler, directory=build_directory.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/html/"
        server.shutdown()
