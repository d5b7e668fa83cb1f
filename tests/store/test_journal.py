"""The files that a killed server leaves, damaged in every way."""

import shutil
import sqlite3
from pathlib import PureWindowsPath

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from everlearn import EverlearnWarning, Model, ModelStore
from everlearn.errors import DamagedJournalError
from everlearn.store import Change, journal
from tests.synthetic import blobs

X, Y = blobs()


@pytest.fixture(scope="module", params=["in the log", "in the database"])
def left(request, tmp_path_factory):
    """A folder with the model `m`, whose 200 samples came in 20 changes."""
    live, copy = tmp_path_factory.mktemp("live"), tmp_path_factory.mktemp("left")
    (store := ModelStore(live / "m")).open_journal(Model("vectors").stored())
    for number, rows in enumerate(np.split(np.arange(200), 20)):
        with store.recording(Change("learn", Y[rows].tolist(), X[rows], (number, number))):
            pass
    if request.param == "in the database":
        store.cut(store.mark()._replace(entry=0))
    return shutil.copytree(live, copy, dirs_exist_ok=True)


@pytest.fixture
def path(left, tmp_path):
    return shutil.copytree(left, tmp_path, dirs_exist_ok=True) / "m"


def samples(path):
    return Model.load(path).info()["samples"]


@settings(max_examples=40)
@given(
    st.integers(0, 3), st.floats(0, 1, exclude_max=True), st.sampled_from(["flip", "cut", "delete"])
)
def test_any_damage_leaves_everything_or_is_refused(left, path, which, share, damage):
    shutil.copytree(left, path.parent, dirs_exist_ok=True)
    content = bytearray((file := journal.files_of(path)[which]).read_bytes() or b"\0")
    content[place := int(share * len(content))] ^= 4
    file.write_bytes(content[:place] if damage == "cut" else content)
    if damage == "delete":
        file.unlink()
    try:
        loaded = Model.load(path)
    except DamagedJournalError:
        kept, lost, _ = ModelStore(path).recover()
        assert samples(path) == 10 * kept and lost in (None, 20 - kept)
    else:
        np.testing.assert_array_equal(loaded.predict(X), Model("vectors").learn(X, Y).predict(X))


def test_the_commands_refuse_and_recover_goes_on(path, everlearn):
    largest = max(journal.files_of(path)[:2], key=lambda file: file.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[content.index(X[55].tobytes())] ^= 1
    largest.write_bytes(content)
    for command in (["info"], ["forget", 0], ["serve", "--port", 0]):
        assert everlearn(command[0], path, *command[1:]).failed_with("journal", "everlearn recover")
    done = everlearn("recover", path, "--json").json
    assert done["kept"] in (5, 19) and done["kept"] + done["lost"] == 20
    assert samples(path) == 10 * done["kept"]
    assert (path.with_name("m.damaged") / largest.name).read_bytes() == content
    assert "Nothing was lost" in everlearn("recover", path).out


def test_all_its_files_cut_to_nothing(path):
    for file in journal.files_of(path):
        file.write_bytes(b"")
    with pytest.raises(DamagedJournalError, match="some of the changes"):
        Model.load(path)


def test_the_model_file_alone_opens_with_a_warning(path):
    journal.remove(path)
    with pytest.warns(EverlearnWarning, match="may be missing"):
        assert samples(path) == 0


def test_receipts_outlast_a_command_but_not_another_model(path):
    def remembers():
        (store := ModelStore(path)).load(type(Model("vectors").classifier))
        return store.request_for(7) == 7

    Model.load(path).forget(0).save(path)
    Model.load(path).save(path)
    assert remembers()
    Model("vectors").learn(X, Y).save(path)
    assert not remembers()


def test_the_address_of_a_windows_share_names_no_host(tmp_path):
    share = journal.address(PureWindowsPath(r"\\nas\models\a b.journal"))
    assert share == "file:////nas/models/a%20b.journal?mode=ro"
    with pytest.raises(sqlite3.OperationalError, match="unable to open"):  # not "invalid uri"
        sqlite3.connect(share, uri=True)
    assert journal.address(PureWindowsPath(r"C:\m")) == "file:///C:/m?mode=ro"


def test_the_journal_flushes_the_drives_cache(tmp_path):
    (tmp_path / "m").touch()
    database = journal.Journal(tmp_path / "m")._database
    assert database.execute("PRAGMA fullfsync").fetchone() == (1,)
