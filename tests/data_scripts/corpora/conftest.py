"""A loopback HTTP server that stands in for the corpora's hosts."""

import hashlib
import http.server
import io
import threading
from dataclasses import replace

import pytest
import soundfile


class MirrorHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mirror = self.server
        mirror.requests.append(self.path)
        if mirror.error_statuses:
            return self.send_error(mirror.error_statuses.pop(0))
        if self.path not in mirror.contents:
            return self.send_error(404)
        content = mirror.contents[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write(content[:-1] if self.path in mirror.truncated else content)

    def log_message(self, *_):
        pass


class MirrorServer(http.server.HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MirrorHandler)
        self.contents, self.truncated, self.error_statuses, self.requests = {}, set(), [], []

    def serve_corpus(self, corpus, contents):
        """Return `corpus` with its files served from here, with these contents."""
        files = []
        for file, content in zip(corpus.files, contents, strict=True):
            self.contents[f"/{file.path}"] = content
            checksum = file.checksum and hashlib.sha256(content).hexdigest()
            url = f"http://127.0.0.1:{self.server_port}/{file.path}"
            files.append(replace(file, url=url, checksum=checksum))
        return replace(corpus, files=files)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda _: None)  # the delay between retries
    with MirrorServer() as mirror:
        threading.Thread(target=mirror.serve_forever, args=[0.01]).start()
        yield mirror
        mirror.shutdown()


@pytest.fixture
def encode_audio():
    def encode_audio(samples, sample_rate=16000, container="WAV"):
        file = io.BytesIO()
        soundfile.write(file, samples, sample_rate, format=container)
        return file.getvalue()

    return encode_audio


@pytest.fixture
def list_files():
    def list_files(directory):
        paths = (path for path in directory.rglob("*") if path.is_file())
        return sorted(path.relative_to(directory).as_posix() for path in paths)

    return list_files
