"""The containers that clips come in, and what each can hold. This loads no decoder, so that runs can be planned."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

CODECS = ("h264", "hevc", "av1", "vp9", "prores", "ffv1")


@dataclass(frozen=True)
class Container:
    """A container that is written.

    Args:
        muxer: FFmpeg's name for it.
        codecs: what new frames may be encoded with. The first that keeps the clip's depth and size is the default.
        sound: the encoder for sound that cannot be copied.
        options: for the muxer.
        holds: the only codecs that are copied into it, where the muxer takes more than players can read.
        is_streamed: whether it is written in one pass, and plays as far as it has been written.
    """

    muxer: str
    codecs: tuple[str, ...]
    sound: str = "aac"
    options: Mapping[str, str] = field(default_factory=dict)
    holds: frozenset[str] | None = None
    is_streamed: bool = False

    @property
    def has_boxes(self) -> bool:
        return self.muxer in ("mp4", "mov", "3gp")

    @property
    def is_matroska(self) -> bool:
        return self.muxer in ("matroska", "webm")


# Start times are stored in the movie's time scale. Without "unofficial", copied video loses its Dolby Vision box.
_BOXES = {"movie_timescale": "90000", "use_stream_ids_as_track_ids": "1", "strict": "unofficial"}
_ANY_TS = frozenset({"h264", "hevc", "mpeg2video", "ac3", "eac3", "dts", "truehd"})

MP4 = Container("mp4", ("h264", "hevc", "av1", "vp9"), options=_BOXES)
TS = Container(
    "mpegts",
    ("h264", "hevc"),
    options={"mpegts_copyts": "1", "mpegts_m2ts_mode": "0"},
    holds=_ANY_TS | {"aac", "aac_latm", "mp2", "mp3", "opus", "dvb_subtitle", "dvb_teletext", "klv", "timed_id3"},
)
M2TS = Container(  # Blu-ray's and AVCHD's kind of transport stream.
    "mpegts",
    ("h264", "hevc"),
    sound="ac3",
    options={"mpegts_copyts": "1", "mpegts_m2ts_mode": "1"},
    holds=_ANY_TS | {"pcm_bluray", "hdmv_pgs_subtitle"},
)

RTSP = Container("rtsp", ("h264", "hevc"), options={"rtsp_transport": "tcp", "timeout": "10000000"}, holds=frozenset())

CONTAINERS = {
    ".mp4": MP4,
    ".m4v": MP4,
    ".mov": Container("mov", ("h264", "hevc", "prores"), options=_BOXES),
    ".mkv": Container("matroska", CODECS, options={"write_crc32": "0"}),  # Its track headers are edited afterwards.
    ".webm": Container("webm", ("vp9", "av1"), sound="libopus"),
    ".3gp": Container("3gp", ("h264",), options=_BOXES),
    ".avi": Container("avi", ("h264", "ffv1")),
    ".flv": Container("flv", ("h264",), holds=frozenset({"h264", "flv1", "vp6f", "aac", "mp3", "nellymoser", "speex"})),
    ".ts": TS,
    ".mts": M2TS,
    ".m2ts": M2TS,
}

# Each demuxer that may be used, by FFmpeg's name, with those of its suffixes that are read but never written.
DEMUXERS = {
    "mov": ".3g2 .f4v",
    "matroska": "",
    "avi": "",
    "flv": "",
    "mpegts": ".m2t .tod",
    "mpeg": ".mpg .mpeg .vob",
    "asf": ".wmv .asf",
    "ogg": ".ogv",
    "mxf": ".mxf",
    "dv": ".dv",
    "dhav": ".dav",
    "nut": ".nut",
    "ivf": ".ivf",
    "yuv4mpegpipe": ".y4m",
    "h264": ".h264 .264",
    "hevc": ".h265 .265 .hevc",
    "mpegvideo": ".m2v",
    "m4v": "",
}
CLIP_SUFFIXES = frozenset(CONTAINERS).union(*map(str.split, DEMUXERS.values()))


def streamed(container: Container) -> Container:
    """The form of a container that is sent on at once, and needs no ending."""
    options = {"flush_packets": "1", "max_interleave_delta": "50000"}
    if container.has_boxes:
        options |= {"movflags": "+delay_moov+default_base_moof", "frag_duration": "500000"}
    elif container.is_matroska:
        options["cluster_time_limit"] = "0"
    elif container.muxer == "flv":
        options["flvflags"] = "no_duration_filesize"
    return replace(container, options={**container.options, **options}, is_streamed=True)


def clip_suffix(suffix: str, codec: str | None) -> str:
    """A clip's own suffix if that container can hold the result, or else the most widely played one that can."""
    for choice in (suffix, *CONTAINERS):
        container = CONTAINERS.get(choice.lower())
        if container and codec in (None, *container.codecs):
            return choice
    raise ValueError(f"unknown codec {codec!r}")
