"""A video file as a source of pictures, each with its time."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from .. import extras
from ..errors import ContentError, one_line
from ..kinds import PICTURES
from ..limits import MAX_PIXELS
from .samples import Batch, Source, opening

VIDEO_SUFFIXES = frozenset(
    ".3gp .avi .flv .gif .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split()  # noqa: SIM905
)
# Only these containers are tried, whatever a file is called: playlists name other files and hosts.
_CONTAINERS = "asf,avi,flv,gif,matroska,mov,mpeg,mpegts,ogg"
_LARGEST_SHORT_SIDE = 512  # twice what encoders take
_MOST_BAD_PACKETS_IN_A_ROW = 1000

log = logging.getLogger(__name__)


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    av = extras.require("av", "video", "reading video")
    options = {"format_whitelist": _CONTAINERS}
    if not path.stat().st_size:
        raise ContentError(f"{path}: not a readable video: the file is empty")
    with (
        opening(path, "video", av.FFmpegError),
        path.open("rb") as file,
        av.open(file, options=options, metadata_errors="replace") as container,
    ):
        if not container.streams.video or not container.streams.video[0].codec_context:
            raise ContentError(f"{path}: has no video track that can be decoded")
        stream = container.streams.video[0]
        if stream.width * stream.height > MAX_PIXELS:
            raise ContentError(f"{path}: its frames have more pixels than {MAX_PIXELS:,}")
        yield stream


def _decoded(path: Path, stream: Any) -> Iterator[tuple[float, Any]]:
    """Frames with their seconds from the start. What is damaged is passed over, with a warning."""
    from av import FFmpegError

    frame_time = 1 / float(stream.average_rate or stream.guessed_rate or 25)
    start, time, cause, failures = None, -frame_time, None, 0
    try:
        for packet in stream.container.demux(stream):
            try:
                frames, failures = packet.decode(), 0
            except FFmpegError as error:
                frames, failures, cause = [], failures + 1, one_line(error)
            if failures > _MOST_BAD_PACKETS_IN_A_ROW:
                break
            for frame in frames:
                start = frame.time if start is None else start
                time = time + frame_time if frame.time is None else frame.time - start
                if packet.is_corrupt or frame.is_corrupt:
                    cause = "some frames are corrupt"
                yield time, frame
    except FFmpegError as error:
        cause = one_line(error)
    # A file that is cut short often just ends, but its header still has the whole length.
    if not cause and time + frame_time < (length := _length(stream)) - max(0.5, 2 * frame_time):
        cause = f"it should last {length:.1f} s"
    if time < 0:
        raise ContentError(f"{path}: not a readable video: {cause or 'it has no frames'}")
    if cause:
        log.warning(f"{path}: the video is damaged ({cause}); read what it could, to {time:.1f} s")


def _length(stream: Any) -> float:
    """By the header, or 0. The container's own length may be that of its sound."""
    if stream.frames and stream.container.format.name == "avi":
        return float(stream.frames * stream.time_base)
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (stream.container.duration or 0) / 1e6 if len(stream.container.streams) == 1 else 0.0


def _upright(frame: Any) -> Image.Image:
    factor = min(1, _LARGEST_SHORT_SIDE / min(frame.width, frame.height))
    width, height = round(frame.width * factor), round(frame.height * factor)
    picture: Image.Image = frame.to_image(width=width, height=height, interpolation="AREA")
    return picture.rotate(frame.rotation, expand=True) if frame.rotation else picture


def video_source(path: Path, fps: float | None) -> Source:
    """Every frame, or at most `fps` of them a second."""
    with _open(path) as stream:
        size = None if fps else stream.frames or None

    def frames() -> Iterator[tuple[float, Image.Image]]:
        last_tick = None
        with _open(path) as stream:
            for time, frame in _decoded(path, stream):
                tick = math.floor(time * fps + 1e-6) if fps else None
                if not fps or tick != last_tick:
                    yield round(time, 6), _upright(frame)
                last_tick = tick

    def batches() -> Iterator[Batch]:
        remaining = frames()
        while part := list(islice(remaining, PICTURES.batch_size)):
            times, pictures = zip(*part, strict=True)
            yield Batch(pictures, None, [f"{path} at {time:.2f} s" for time in times], (), times)

    return Source(str(path), PICTURES, batches, size, is_video=True)
