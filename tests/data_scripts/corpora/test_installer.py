import io
import tarfile

import numpy as np
import pytest

from data_scripts import download
from data_scripts.corpora.catalog import CORPORA
from data_scripts.corpora.installer import install_corpora
from data_scripts.corpora.sources import Corpus, RemoteFile

HTML = b"<html>Sign in</html>"
ARCHIVE_MEMBERS = ["LibriSpeech/SPEAKERS.TXT", "LibriSpeech/dev-other/1/2/a.flac"]


@pytest.fixture
def archive_corpora(server):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name in ARCHIVE_MEMBERS:
            archive.addfile(tarfile.TarInfo(name))
    return {"archive": server.serve_corpus(CORPORA["librispeech-test"], [content.getvalue()])}


@pytest.fixture
def flac(encode_audio, rng):
    return encode_audio(rng.uniform(-0.5, 0.5, 20000), container="FLAC")


@pytest.fixture
def corpora(server, flac):
    """One corpus: a file with a checksum, and a FLAC with only a sample count."""
    files = [RemoteFile("", "c/a.txt", 1, "checksum"), RemoteFile("", "c/b.flac", 1, None, 20000)]
    return {"c": server.serve_corpus(Corpus("c", files), [b"text", flac])}


def test_dry_run_prints_size_without_requests(server, archive_corpora, tmp_path, capsys):
    install_corpora(archive_corpora, tmp_path, dry_run=True)
    assert "314 MB to download" in capsys.readouterr().out
    assert server.requests == []


def test_archive_is_extracted_and_deleted(archive_corpora, tmp_path, list_files):
    assert install_corpora(archive_corpora, tmp_path) == []
    assert list_files(tmp_path) == ARCHIVE_MEMBERS


def test_large_download_shows_progress(archive_corpora, tmp_path, capsys):
    install_corpora(archive_corpora, tmp_path)
    assert "100%" in capsys.readouterr().err


def test_installed_corpus_is_not_downloaded_again(server, corpora, tmp_path):
    install_corpora(corpora, tmp_path)
    install_corpora(corpora, tmp_path)
    assert server.requests == ["/c/a.txt", "/c/b.flac"]


def test_checksum_mismatch_is_rejected(server, corpora, tmp_path, list_files):
    server.contents["/c/a.txt"] = b"t3xt"
    [error] = install_corpora(corpora, tmp_path)
    assert "/c/a.txt: SHA256 hash" in error
    assert list_files(tmp_path) == []


@pytest.fixture(params=["truncated transfer", "404", "HTML", "truncated FLAC", "wrong length"])
def faulty_server(request, server, corpora, flac, encode_audio):
    if request.param == "truncated transfer":
        server.truncated.add("/c/b.flac")
    elif request.param == "404":
        del server.contents["/c/b.flac"]
    else:
        server.contents["/c/b.flac"] = {
            "HTML": HTML,
            "truncated FLAC": flac[: len(flac) // 2],
            "wrong length": encode_audio(np.zeros(100), container="FLAC"),
        }[request.param]
    return server


def test_invalid_audio_gives_one_line_and_installs_nothing(faulty_server, corpora, tmp_path):
    [error] = install_corpora(corpora, tmp_path)
    assert "/c/b.flac" in error
    assert "\n" not in error
    assert not (tmp_path / "c").exists()


def test_rerun_downloads_only_the_failed_file(faulty_server, corpora, flac, tmp_path):
    install_corpora(corpora, tmp_path)
    faulty_server.contents["/c/b.flac"] = flac
    faulty_server.truncated.clear()
    faulty_server.requests.clear()
    assert install_corpora(corpora, tmp_path) == []
    assert faulty_server.requests == ["/c/b.flac"]
    assert (tmp_path / "c/b.flac").read_bytes() == flac


def test_html_is_rejected_as_rttm(server, tmp_path):
    corpus = server.serve_corpus(Corpus("c", [RemoteFile("", "c/a.rttm", 1)]), [HTML])
    [error] = install_corpora({"c": corpus}, tmp_path)
    assert "expected RTTM, got 20 bytes" in error


def test_corrupt_installed_file_is_replaced(server, corpora, flac, tmp_path):
    install_corpora(corpora, tmp_path)
    (tmp_path / "c/b.flac").write_bytes(HTML)
    server.requests.clear()
    assert install_corpora(corpora, tmp_path) == []
    assert server.requests == ["/c/b.flac"]
    assert (tmp_path / "c/b.flac").read_bytes() == flac


def test_download_is_retried_after_http_429(server, corpora, tmp_path):
    server.error_statuses += [429, 429]
    assert install_corpora(corpora, tmp_path) == []
    assert (tmp_path / "c/a.txt").read_bytes() == b"text"


def test_installation_continues_after_failed_corpus(server, corpora, archive_corpora, tmp_path):
    del server.contents["/c/a.txt"]
    assert len(install_corpora(corpora | archive_corpora, tmp_path)) == 1
    assert (tmp_path / "LibriSpeech/dev-other").is_dir()


def test_shared_file_is_downloaded_once(server, tmp_path):
    def copy_file(download_directory, output_directory):
        (download_directory / "shared").copy_into(output_directory)

    files = [RemoteFile("", "shared", 1, "checksum")]
    corpora = {name: server.serve_corpus(Corpus(name, files, copy_file), [b"x"]) for name in "ab"}
    assert install_corpora(corpora, tmp_path) == []
    assert server.requests == ["/shared"]
    assert (tmp_path / "b/shared").read_bytes() == b"x"


@pytest.mark.parametrize(
    ("arguments", "included", "excluded"),
    [
        ([], "ami-test", "ami-training"),
        (["--training"], "ami-training", "ami-test"),
        (["harper-valley-test-long-sample"], "harper-valley-test-long-sample", "ami-test"),
    ],
)
def test_cli_selects_corpora(monkeypatch, arguments, included, excluded):
    selected = {}
    monkeypatch.setattr(download, "install_corpora", lambda names, *_, **__: selected.update(names))
    monkeypatch.setattr("sys.argv", ["download", *arguments])
    download.main()
    assert included in selected
    assert excluded not in selected
