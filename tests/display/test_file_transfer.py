import base64
import re

import diarlib
from diarlib.display.file_transfer import AudioUpload, render_download_links


def test_upload_has_no_audio_initially():
    assert AudioUpload().get_audio() is None


def test_upload_gives_same_turns_as_file():
    upload, content = AudioUpload(), memoryview(diarlib.example().read_bytes())
    file = {"name": "my call.wav", "type": "", "size": len(content), "last_modified": 0}
    upload.button.set_state({"value": [file | {"content": content}]})  # as a browser would
    expected = diarlib.diarize(diarlib.example(), recording="my_call")
    assert diarlib.diarize(upload.get_audio()) == expected


def test_download_link_embeds_text():
    html = render_download_links({"call.txt": "Zoë: €5\n"}).html
    assert base64.b64decode(re.search('base64,(.*?)"', html)[1]).decode() == "Zoë: €5\n"


def test_download_link_escapes_file_name():
    assert "<script>" not in render_download_links({'"><script>.rttm': ""}).html
