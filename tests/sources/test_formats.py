import bz2
import datetime
import gzip
import json
import lzma
import time
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter

from everlearn import EverlearnError
from tests.sources.test_tables import CLEAN, ROWS, read


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return path


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("gz", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda content: pyarrow.compress(content, "zstd", asbytes=True)),
    ],
)
def test_compressed_tables(tmp_path, suffix, pack):
    path, packed = tmp_path / f"t.csv.{suffix}", pack(CLEAN.encode("utf-16"))
    assert read(path, packed) == ROWS
    for damaged in (packed[:-12], b"plain text, which is not packed"):
        with pytest.raises(EverlearnError, match=r"t\.csv"):
            read(path, damaged)


def test_a_zipped_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.csv.zip", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    assert read(tmp_path / "t.csv.zip") == ROWS


def test_a_compressed_table_may_not_expand_without_bound(tmp_path, monkeypatch):
    monkeypatch.setattr("everlearn.sources.files.FREELY_EXPANDED_BYTES", 1000)
    with pytest.raises(EverlearnError, match="expands to over 500 times"):
        read(tmp_path / "t.csv.bz2", bz2.compress(b"text,label\n" + b"a,b\n" * 100_000))


def test_a_workbook_reads_as_its_csv(tmp_path):
    rows = [["Tickets"], [], [None, "text", "label"], *([None, *row, "", "note"] for row in ROWS)]
    path = workbook(
        tmp_path / "t.xlsx",
        Cover=[["Export"], ["by Ann"]],
        March=rows,
        April=[["text", "label"], [12, 1.0]],
    )
    assert read(path) == ROWS
    assert read(path, sheet="april") == read(path, sheet="3") == [("12", "1")]
    with pytest.raises(EverlearnError, match=r"no sheet 'May'.*'March', 'April'"):
        read(path, sheet="May")
    with pytest.raises(EverlearnError, match=r"t\.xlsx: not a readable workbook"):
        read(path, path.read_bytes()[:900])


def test_a_sheets_rows_have_their_own_numbers(tmp_path):
    rows = [[], [], ["a", "b", "label"], [1.5, 2, "x"], [datetime.date(2024, 1, 2), 3, "y"]]
    with pytest.raises(EverlearnError, match=r"t\.xlsx:5: the column 'a' holds '2024-01-02"):
        read(workbook(tmp_path / "t.xlsx", Sheet=rows))


def test_an_opendocument_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in [("text", "label"), ROWS[0]]
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    assert read(tmp_path / "t.ods") == ROWS[:1]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("wrap", [list, lambda records: {"count": 3, "data": records}])
def test_json_documents(tmp_path, wrap, indent):
    records = [{"text": text, "meta": {"label": label}} for text, label in ROWS]
    content = json.dumps(wrap(records), indent=indent)
    assert read(tmp_path / "t.json", content, label_column="meta.label") == ROWS


def test_parquet_as_hugging_face_stores_pictures(tmp_path):
    features = {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}
    tags = pyarrow.array([[("a", 1)]] * 3, pyarrow.map_(pyarrow.string(), pyarrow.int8()))
    table = pyarrow.table(
        {"image": [{"bytes": b"PNG", "path": None}] * 3, "label": [1, -1, 0], "tags": tags},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pyarrow.parquet.write_table(table, path := tmp_path / "t.parquet")
    assert read(path) == [(b"PNG", "dog"), (b"PNG", "cat")]
    assert read(path, model_classes=[0, 1])[0] == (b"PNG", 1)


def test_fasttext(tmp_path):
    content = (
        '__label__a "late", again\n\nlid is off __label__b\nno label\n__label__a __label__b both'
    )
    expected = [('"late", again', "a"), ("lid is off", "b"), ("both", ("a", "b"))]
    assert read(tmp_path / "t.txt", content) == read(tmp_path / "t.train", content) == expected


RASA = """version: "3.1"
nlu:
- intent: no
  examples: |
    - the [lid](part) of [it]{"entity": "thing"} [is][{"entity": "a"}, {"entity": "b"}] [off]
- synonym: lid
  examples: |
    - cap
- intent: faq/late
  examples:
  - text: |
      where is it
    metadata:
      sentiment: neutral
"""


def test_rasa(tmp_path):
    expected = [("the lid of it is [off]", "no"), ("where is it", "faq/late")]
    assert read(tmp_path / "nlu.yml", RASA) == expected


def test_label_studio(tmp_path):
    def vote(choice, **more):
        return {"result": [{"from_name": "topic", "value": {"choices": [choice]}}], **more}

    votes = {
        "none": [],
        "cancelled": [vote("a", was_cancelled=True), vote("b")],
        "majority": [vote("a"), vote("b"), vote("b")],
        "truth": [vote("a"), vote("a"), vote("b", ground_truth=True)],
        "tie": [vote("a"), vote("b")],
    }
    tasks = [{"data": {"text": text}, "annotations": found} for text, found in votes.items()]
    expected = [("cancelled", "b"), ("majority", "b"), ("truth", "b")]
    assert read(tmp_path / "t.json", json.dumps(tasks)) == expected
    assert read(tmp_path / "t.json", label_column="topic") == expected


@pytest.mark.parametrize(
    ("cell", "label"),
    [
        ("['a']", "a"),
        ('[""a"", ""b""]', ("a", "b")),
        ("['a' 'b']", ("a", "b")),
        ("[other]", "[other]"),
    ],
)
def test_lists_of_labels_in_a_cell(tmp_path, cell, label):
    assert read(tmp_path / "t.csv", f'text,label\nx,"{cell}"\ny,[]\n') == [("x", label)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", lambda: "text,label\n" + "ab " * 20_000_000 + ",x\n", "line 2 is over the limit"),
        ("t.csv", lambda: "text,label\n" + "ab " * 1_000_000 + ",x\n", "limit is 100,000"),
        ("t.csv", lambda: ("1," * 999_999 + "1\n") * 3, "1,000,000 columns; the limit"),
        ("t.csv", lambda: "title\n" + ("1," * 999_999 + "1\n") * 3, "1,000,000 columns; the limit"),
        ("t.jsonl", lambda: '{"text":' + "[" * 100_000, "nested too deeply"),
        ("t.jsonl", lambda: '{"text":' + "[" * 99 + "]" * 99 + "}", "limit of 32"),
        ("t.yml", lambda: "nlu: " + "[" * 99 + "]" * 99, "limit of 32"),
        ("t.yml", lambda: "nlu:\n\t- intent", "line 2 is not valid YAML"),
        ("t.yml", lambda: "name: app", "no intents"),
        ("t.tar.gz", lambda: "x", "unpack it"),
        ("t.zip", lambda: "x", "not a readable zip"),
    ],
)
def test_what_is_past_a_limit_or_damaged_is_refused_quickly(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content())
    start = time.process_time()
    with pytest.raises(EverlearnError, match=f"{name}.*{cause}"):
        read(tmp_path / name)
    assert time.process_time() - start < 2
