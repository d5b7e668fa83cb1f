import errno
import os

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

from everlearn import EverlearnError, SORNClassifier
from everlearn.store import storage
from tests.synthetic import blobs


@pytest.fixture
def path(tmp_path):
    SORNClassifier(20).fit(*blobs()).save(tmp_path / "m.everlearn")
    return tmp_path / "m.everlearn"


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_changed_file_is_refused_by_name(path, share, cut):
    content, damaged = bytearray(path.read_bytes()), path.with_name("damaged")
    place = int(share * len(content))
    content[place] ^= 0x55
    damaged.write_bytes(content[:place] if cut else content)
    with pytest.raises(EverlearnError, match="damaged: "):
        SORNClassifier.load(damaged)


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", safetensors.numpy.save({"w": np.ones(2)})])
def test_another_kind_of_file(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not an everlearn model"):
        SORNClassifier.load(path)


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="nothing: no such model file"):
        SORNClassifier.load(tmp_path / "nothing")


def test_a_newer_format(path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        storage.write(path, *storage.read(path))
    with pytest.raises(EverlearnError, match="newer everlearn"):
        SORNClassifier.load(path)


def test_labels_out_of_range_never_reach_compiled_code(path):
    arrays, values = storage.read(path)
    storage.write(path, {**arrays, "codebook.label": arrays["codebook.label"] + 50}, values)
    with pytest.raises(EverlearnError, match="out of range"):
        SORNClassifier.load(path)


def test_a_full_disk_leaves_the_old_model(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"m\.everlearn: cannot be written: No space"):
        SORNClassifier().fit(*blobs(2)).save(path)
    assert path.read_bytes() == before
    assert not list(path.parent.glob("*.draft"))


def test_a_read_only_folder(path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(OSError, match="the folder is read-only"):
        SORNClassifier.load(path).save(path)


def test_saving_keeps_a_link_and_the_permissions(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    SORNClassifier().fit(*blobs(2)).save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert len(SORNClassifier.load(path).classes_) == 2
