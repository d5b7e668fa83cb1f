import io
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from everlearn import EverlearnError
from everlearn.sources.opening import open_sources
from everlearn.sources.samples import Reading
from tests.synthetic import picture

picture("red").save(PNG := io.BytesIO(), "PNG")


@pytest.fixture(params=["folder", "zip"])
def read(request, tmp_path):
    """Writes pictures at these routes, and other files, and gives each sample's id and label."""

    def read(pictures, files=None, **options):
        content = dict.fromkeys(pictures.split(), PNG.getvalue())
        content |= {name: text.encode() for name, text in (files or {}).items()}
        if request.param == "zip":
            with zipfile.ZipFile(root := tmp_path / "data.zip", "w") as archive:
                for name, data in content.items():
                    archive.writestr(name, data)
        else:
            for name, data in content.items():
                ((root := tmp_path / "data") / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(data)
        found = {}
        for source in open_sources([root], Reading(**options)):
            for batch in source.batches():
                stored = [i.read_bytes() if isinstance(i, Path) else i for i in batch.inputs]
                assert set(stored) <= {PNG.getvalue()}
                found |= zip(batch.ids, batch.labels or batch.rows, strict=True)
        return found

    return read


@pytest.mark.parametrize(
    ("train", "held_out"),
    [
        ("train", "test"),
        ("Training", "Validation"),
        ("training_set", "test_set"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("train2017", "val2017"),
        ("set/TrainImages", "set/TestImages"),
        ("train/images", "dev/images"),
    ],
)
def test_a_split_is_no_class_and_only_training_is_learned(read, train, held_out):
    routes = " ".join(f"{s}/{c}/1.png" for s in (train, held_out) for c in "ab")
    assert read(routes) == {f"{train}/{c}/1.png": c for c in "ab"}
    assert read(routes, for_testing=True) == {f"{held_out}/{c}/1.png": c for c in "ab"}
    assert list(read(routes, split="test" if "est" in held_out else "val")) == [
        f"{held_out}/{c}/1.png" for c in "ab"
    ]
    assert len(read(routes, split="all")) == len(read(routes, labelled=False)) == 4


@pytest.mark.parametrize(
    ("routes", "labels"),
    [
        ("x/photos/a/1.png x/photos/b/1.png __MACOSX/x/._1.png", ["a", "b"]),
        ("mug/1.png mug/2.png", ["mug", "mug"]),
        ("a/monday/1.png a/friday/1.png b/monday/1.png", ["a", "a", "b"]),
        ("bus/1.png test_tube/1.png car/1.png train/1.png", ["bus", "car", "test_tube", "train"]),
        ("a/train/1.png a/test/1.png b/train/1.png b/test/1.png", ["a", "b"]),
        ("a/1.png b/1.png test/1.png", ["a", "b"]),
        ("train/a/1.png train/b/1.png test/1.png", ["a", "b"]),
        ("train/a/1.png", ["a"]),
    ],
)
def test_which_folders_are_the_classes(read, routes, labels):
    assert list(read(routes).values()) == labels


def test_a_test_split_without_labels_gives_way_to_validation(read):
    routes = "train/a/1.png val/a/1.png val/b/1.png test/1.png"
    assert list(read(routes, for_testing=True)) == ["val/a/1.png", "val/b/1.png"]


@pytest.mark.parametrize(
    ("routes", "advice", "options", "labels"),
    [
        ("test/a/1.png test/b/1.png", "--split 'test'", {"split": "test"}, ["a", "b"]),
        ("val/1.png test/1.png", "--split none", {"split": "none"}, ["test", "val"]),
        ("train/1.png test/1.png", "--label", {"label": "x"}, [1]),
        ("train/images/1.png", "--label", {"label": "x"}, [1]),
    ],
)
def test_the_advice_works(read, routes, advice, options, labels):
    with pytest.raises(EverlearnError, match=advice):
        read(routes)
    assert list(read(routes, **options).values()) == labels


@pytest.mark.parametrize(
    ("routes", "files"),
    [
        (
            "train/1.png train/2.png test/1.png",
            {
                "train/metadata.csv": "file_name,label,width\n1.png,a,48\n2.png,b,48\n",
                "test/metadata.csv": "file_name,label,width\n1.png,c,48\n",
            },
        ),
        (
            "x/1.png y/1.png",
            {
                "metadata.jsonl": '{"file_name":"x/1.png","label":"a"}\n'
                '{"file_name":"y/1.png","label":"b"}'
            },
        ),
        ("1.png 2.png", {"_classes.csv": "filename, a, b\n1.png, 1, 0\n2.png, 0, 1\n"}),
        ("images/1.png images/2.png images/3.png", {"l.csv": "image,breed\n1.png,a\n2.png,b\n"}),
        (
            "train/0f.png train/1e.png test/2d.png",
            {"labels.csv": "id,breed\n0f,a\n1e,b\n", "sample_submission.csv": "id,a,b\n2d,0,1\n"},
        ),
        (
            "images/1.png images/2.png images/3.png",
            {"train.csv": "id,a,b\n1,1.0,0.0\n2,0.0,1.0\n", "test.csv": "id\n3\n"},
        ),
        (
            "1.png 2.png 3.png",
            {"t.csv": "path,label,split\n1.png,a,train\n2.png,b,train\n3.png,c,test"},
        ),
        ("a/1.png b/1.png", {"notes.csv": 'who,"what\n', "labels.csv": "n,name\n0,a\n1,b\n"}),
        (
            "1.png 2.png",
            {"1.json": "{}", "package.json": "{", "l.csv": "file,label\n1.png,a\n2.png,b"},
        ),
    ],
)
def test_a_table_of_labels_beside_the_pictures(read, routes, files):
    assert list(read(routes, files).values()) == ["a", "b"]


def test_label_studios_pictures_are_found_beside_its_export(read):
    result = [{"from_name": "choice", "value": {"choices": ["a"]}}]
    task = {
        "id": 7,
        "data": {"image": "/data/upload/1/9f-1.png"},
        "annotations": [{"result": result}],
    }
    assert read("images/9f-1.png", {"export.json": json.dumps([task])}) == {7: "a"}


def test_several_folders_are_classes_unless_they_are_splits(tmp_path):
    for name in ("bus", "train", "test"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "1.png").write_bytes(PNG.getvalue())
    sources = open_sources([tmp_path / "bus", tmp_path / "train"], Reading())
    assert [next(source.batches()).labels for source in sources] == [["bus"], ["train"]]
    with pytest.raises(EverlearnError, match="no subfolders"):
        open_sources([tmp_path / "train", tmp_path / "test"], Reading())


def test_a_folder_of_tables_as_hugging_face_has_it(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "README.md").write_text("a card")
    for name in ("train-00000-of-00002", "train-00001-of-00002", "test-00000-of-00001"):
        pd.DataFrame({"text": [name], "label": [1]}).to_parquet(tmp_path / f"data/{name}.parquet")
    names = [Path(source.name).name[:11] for source in open_sources([tmp_path], Reading())]
    assert names == ["train-00000", "train-00001"]


def test_a_damaged_member_of_a_zip_is_skipped_by_name(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "p.zip", "w") as archive:
        archive.writestr("a/1.png", b"first picture")
        archive.writestr("é\\2.png", b"second picture")
    path.write_bytes(path.read_bytes().replace(b"first", b"FIRST"))
    (source,) = open_sources([path], Reading())
    (batch,) = source.batches()
    assert (batch.labels, batch.rows) == (["é"], [2])
    assert [(s.row, s.id) for s in batch.skipped] == [(1, "a/1.png")]


def test_a_zip_may_not_expand_without_bound(tmp_path, monkeypatch):
    monkeypatch.setattr("everlearn.sources.files.FREELY_EXPANDED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "p.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/1.png", bytes(2_000_000))
    with pytest.raises(EverlearnError, match=r"p\.zip: expands to over 500 times"):
        open_sources([tmp_path / "p.zip"], Reading())
