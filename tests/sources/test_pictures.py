import numpy as np
import pillow_heif
import pytest
from PIL import Image

from everlearn import EverlearnError
from everlearn.encoders.decoding import open_picture
from everlearn.sources.opening import open_sources
from everlearn.sources.samples import Reading
from tests.synthetic import picture_folder

# Grey, so that every mode can hold it.
RAMP = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (32, 1))


def is_ramp(item):
    found = np.asarray(open_picture(item), float)
    return found.shape == (32, 64, 3) and np.abs(found - RAMP[..., None]).mean() < 3


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("grey.png", "L"),
        ("alpha.png", "RGBA"),
        ("palette.gif", "P"),
        ("print.jpg", "CMYK"),
        ("web.webp", "RGB"),
        ("phone.HEIC", "RGB"),
        ("写真 é.JPG", "RGB"),
    ],
)
def test_each_form_of_file(tmp_path, name, mode):
    pillow_heif.register_heif_opener()
    Image.fromarray(RAMP).convert(mode).save(tmp_path / name)
    assert is_ramp(tmp_path / name)


def test_16_bits_are_scaled_and_not_clipped(tmp_path):
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert is_ramp(tmp_path / "deep.png")


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RAMP).rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    assert is_ramp(tmp_path / "turned.jpg")


@pytest.mark.parametrize("array", [RAMP, RAMP / 255, np.stack([RAMP] * 3), np.dstack([RAMP] * 3)])
def test_arrays(array):
    assert is_ramp(array)


def test_too_many_pixels(tmp_path):
    (tmp_path / "huge.pbm").write_bytes(b"P4 13000 13000 ")
    with pytest.raises(EverlearnError, match=r"huge\.pbm.*limit is 150,000,000"), pytest.warns():
        open_picture(tmp_path / "huge.pbm")


def test_strays_are_passed_over_and_numbers_sort_as_numbers(tmp_path):
    picture_folder(tmp_path, ["red"], each=11)
    for stray in (".DS_Store", "red/Thumbs.db", "red/._0.png"):
        (tmp_path / stray).write_text("stray")
    (batch,) = open_sources([tmp_path], Reading())[0].batches()
    assert [path.stem for path in batch.inputs] == [str(number) for number in range(11)]
    assert (set(batch.labels), batch.skipped) == ({"red"}, [])


def test_splits_are_not_taken_for_classes(tmp_path):
    for split in ("train", "test"):
        picture_folder(tmp_path / split, each=1)
    with pytest.raises(EverlearnError, match="splits, not classes"):
        open_sources([tmp_path], Reading())
