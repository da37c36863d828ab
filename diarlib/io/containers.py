"""Locate the containers in a media file, and open them with FFmpeg.

A file that was made with `cat` holds several containers, each with its own header and format.
FFmpeg stops at the second header or misreads it, so each one is opened as a separate byte range.
"""

import re
from itertools import pairwise
from pathlib import Path
from typing import IO, Literal, NamedTuple

import av

from diarlib.errors import DiarlibError

# Self-contained formats only. Demuxers that open other files or URLs (concat, hls, dash, imf,
# image2, sdp, vobsub, mlv) must never be listed.
_FORMAT_WHITELIST = (
    "aa,aac,ac3,ac4,acm,act,adx,aea,aiff,alaw,amr,amrnb,amrwb,apac,ape,aptx,aptx_hd,asf,ast,au,avi,"
    "avr,bink,bit,bonk,caf,codec2,daud,dfpwm,dhav,dsf,dss,dts,dtshd,dv,eac3,epaf,flac,flv,g722,"
    "g723_1,g728,g729,gsm,gxf,hca,hcom,hxvs,iamf,iff,ifv,ilbc,ircam,ivr,kux,laf,lc3,live_flv,loas,"
    "luodat,lxf,matroska,mlp,mmf,mov,mp3,mpc,mpc8,mpeg,mpegts,mtv,mulaw,mv,mxf,mxg,nistsphere,nsp,"
    "nsv,nut,nuv,ogg,oma,osq,pva,pvf,qcp,qoa,r3d,rka,rm,rso,s16be,s16le,s337m,s8,sbc,sds,shn,sln,"
    "smjpeg,sox,spdif,swf,tak,truehd,tta,ty,u16be,u16le,u8,vivo,voc,vqf,w64,wav,wavarc,wsd,wtv,wv,"
    "wve,xwma"
)
_OPEN_OPTIONS = {
    "format_whitelist": _FORMAT_WHITELIST,
    "protocol_whitelist": "subfile,file",
    "enable_drefs": "0",  # a MOV track can refer to samples in another file
    # FLV and MPEG-PS have no track list, so a track is found only when its first packet is read.
    "analyzeduration": str(600 * av.time_base),
    "probesize": str(100 * 2**20),
}
# How each container starts. Formats such as MP3 and MPEG-TS need no splitting, and are absent.
_SIGNATURES = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rb"RIFF....WAVE",
        rb"RF64....WAVE",
        rb"riff\x2e\x91\xcf\x11",
        rb"FORM....AIF[FC]",
        rb"caff\0\x01\0\0desc",
        rb"\.snd\0\0.{6}\0\0\0",
        rb"NIST_1A\n",
        rb'fLaC[\0\x80]\0\0"',
        rb"OggS\0\x02\0{8}",
        rb"\x1a\x45\xdf\xa3.{1,8}\x42[\x82\x86]",
        rb"\0\0\0.ftyp",
        rb"FLV\x01.\0\0\0\x09",
        rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    )
]
# The field that holds a container's size, to within _TOLERANCE. The placeholders that are
# written to a pipe, such as 0xFFFFFFFF or 0x7FFFFFFF, do not match.
_SIZE_FIELDS: list[tuple[bytes, Literal["little", "big"]]] = [
    (rb"RIFF(...[\0-\x7e])", "little"),
    (rb"RF64....WAVEds64....(.{6})\0\0", "little"),
    (rb"FORM([\0-\x7e]...)", "big"),
    (rb"caff.*?data\0\0(.{6})", "big"),
    (rb"\x1a\x45\xdf\xa3.{1,99}?\x18\x53\x80\x67\x01\0(.{6})", "big"),  # Matroska's segment
    (rb"\x30\x26\xb2\x75.{1,512}?\xa1\xdc\xab\x8c.{36}(.{6})\0\0", "little"),  # ASF's properties
]
_TOLERANCE = 1024  # bytes: size fields are often wrong by the length of a header
_READ_SIZE = 2**16  # bytes that hold any header, or any Ogg page


class Part(NamedTuple):
    """One container in a file."""

    url: str  # the file and the byte range, for FFmpeg
    options: dict[str, str]
    is_truncated: bool  # whether its size fields point past the end of the byte range

    def open(self) -> av.container.InputContainer:
        """Open this byte range, and nothing that it refers to."""
        return av.open(self.url, options=self.options)


def find_parts(path: Path) -> list[Part]:
    """Return the containers in a file, in order. An ordinary file has one."""
    with path.open("rb") as file:
        if not (size := path.stat().st_size):
            raise DiarlibError("the file is empty")
        return [
            Part(
                f"subfile,,start,{start},end,{end},,:file:{path}",
                _OPEN_OPTIONS | _choose_wav_options(file, start, end),
                _read_declared_end(file, start, end) > end + _TOLERANCE
                or _ends_inside_ogg_page(file, start, end),
            )
            for start, end in pairwise([0, *_find_boundaries(file, size), size])
        ]


def _read_at(file: IO[bytes], offset: int, size: int = _READ_SIZE) -> bytes:
    file.seek(offset)
    return file.read(size)


def _find_boundaries(file: IO[bytes], size: int) -> list[int]:
    """Return the offsets at which a container follows another."""
    declared_end, header = _read_declared_end(file, 0, size), _read_at(file, 0)
    if abs(declared_end - size) <= _TOLERANCE:
        return []
    offsets = {
        offset + match.start()
        for signature in _SIGNATURES
        if signature.match(header)
        for offset in range(0, size, _READ_SIZE)
        for match in signature.finditer(_read_at(file, offset, _READ_SIZE + _TOLERANCE))
    }
    if declared_end < size and _is_container_start(
        _read_at(file, declared_end), size - declared_end
    ):
        offsets.add(declared_end)
    # An Ogg container repeats its signature for each track, in adjacent pages of under 256 bytes.
    return [later for earlier, later in pairwise(sorted({0, *offsets})) if later - earlier > 256]


def _is_container_start(header: bytes, size: int) -> bool:
    """Return whether the `size` bytes that start with `header` are a container or an MP3."""
    if header.startswith(b"ID3"):  # a tag alone can follow any format
        tag_size = sum(byte << 7 * index for index, byte in enumerate(reversed(header[6:10])))
        return tag_size + _TOLERANCE < size
    return any(signature.match(header) for signature in _SIGNATURES) or bool(
        re.match(rb"(?s)\xff[\xe2-\xfb].*?(Xing|Info|LAME)", header)  # a frame and its encoder
    )


def _read_declared_end(file: IO[bytes], start: int, end: int) -> int:
    """Return the offset at which the container's size fields end it, or `start` if none do."""
    header = _read_at(file, start)
    for pattern, byte_order in _SIZE_FIELDS:
        if match := re.match(pattern, header, re.DOTALL):
            return start + match.end() + int.from_bytes(match[1], byte_order)
    return _skip_mp4_boxes(file, start, end) if header[4:8] == b"ftyp" else start


def _skip_mp4_boxes(file: IO[bytes], start: int, end: int) -> int:
    """Return the offset after the last top-level box of the MP4 container at `start`."""
    offset = start + int.from_bytes(_read_at(file, start, 4))
    while offset + _TOLERANCE < end and re.fullmatch(
        rb"(?!ftyp)[\w ]{4}", (header := _read_at(file, offset, 16))[4:8]
    ):
        size = int.from_bytes(header[:4])  # 1: a 64-bit size follows; 0: the rest of the file
        offset += (int.from_bytes(header[8:]) if size == 1 else size) or end - offset
    return offset


def _ends_inside_ogg_page(file: IO[bytes], start: int, end: int) -> bool:
    if _read_at(file, start, 4) != b"OggS":
        return False
    # A page has a 27-byte header that ends with the length of its table of segment sizes.
    tail = _read_at(file, max(start, end - _READ_SIZE), min(end - start, _READ_SIZE))
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _choose_wav_options(file: IO[bytes], start: int, end: int) -> dict[str, str]:
    """Ignore a WAV's size fields if samples follow its last chunk, as after a recorder's crash."""
    if not re.match(rb"(?s)RIFF....WAVE", _read_at(file, start, 12)):
        return {}
    offset = start + 12
    while re.match(rb"[\w ]{4}", header := _read_at(file, offset, 8)):
        chunk_size = 8 + (int.from_bytes(header[4:], "little") + 1) // 2 * 2
        if offset + chunk_size > end + 1:
            break
        offset += chunk_size
    return {
        "ignore_length": "1" if end - offset > _TOLERANCE and header[:3] != b"ID3" else "0",
        # By default FFmpeg searches the samples for other formats, which is slower than decoding.
        "max_probe_packets": "1",
        "max_size": "16384",
    }
