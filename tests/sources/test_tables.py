import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from everlearn import EverlearnError
from everlearn.sources.opening import open_sources
from everlearn.sources.samples import Reading

ROWS = [("where is my card", "007"), ("two\nlines, and; more", "NA"), ("café", "None")]
CLEAN = 'text,label\nwhere is my card,007\n"two\nlines, and; more",NA\ncafé,None\n'


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (source,) = open_sources([path], Reading(**options))
    return [
        (item.tolist() if isinstance(item, np.ndarray) else item, label)
        for batch in source.batches()
        for item, label in zip(batch.inputs, batch.labels, strict=True)
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").replace("two\r", "two"),
        CLEAN.replace(",", ";").replace("lines;", "lines,"),
        CLEAN.replace(",", "\t").replace("lines\t", "lines,"),
        CLEAN.replace("text,label", " Text , LABEL"),
        CLEAN.replace("007\n", "007\n\n,\n") + "\n\n",
        CLEAN + "no label here,\n",
        "Tickets of March\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("007\n", "007\ntext,label\n"),
    ],
)
def test_a_csv_as_people_save_it(tmp_path, content):
    assert read(tmp_path / "T.CSV", content) == ROWS


def test_json_lines_a_json_array_and_parquet(tmp_path):
    records = [{"id": 1, "Text": text, "label": label} for text, label in ROWS]
    assert read(tmp_path / "t.jsonl", "\n\n".join(map(json.dumps, records))) == ROWS
    assert read(tmp_path / "t.json", json.dumps(records, indent=1)) == ROWS
    pd.DataFrame(records).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == ROWS


cells = st.text('ab ,;"\n\t|é', max_size=12).map(lambda text: f"x{text}y")


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, rows, delimiter):
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *rows])
    assert read(tmp_path / "t.csv") == rows


@pytest.mark.parametrize(
    "content",
    [
        "id,width,mass,species\n1,1.5,2000,a\n2,-3,4,b\n",
        "width;mass;species\n1,5;2.000;a\n-3;4;b\n",
        'width,mass,species\n1.5,"2,000",a\n-3,4,b\n',
    ],
)
def test_numbers_in_each_notation(tmp_path, content):
    assert read(tmp_path / "t.csv", content) == [([1.5, 2000], "a"), ([-3, 4], "b")]


def test_columns_of_numbers_are_matched_by_name(tmp_path):
    found = read(tmp_path / "t.csv", "MASS,label,Width\n2,a,1\n", model_columns=["width", "mass"])
    assert found == [([1, 2], "a")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no rows"),
        ("text,label\n", "no rows below its header"),
        ("one,two\nsome words,more words\n", "--text-column and --label-column"),
        ("text,label\na,b\nc,d\nhello, you,x\ne,f\ng,h\n", "line 4 has 3 cells"),
        ('text,label\na,b\n"open,x\n', "not closed"),
        (CLEAN.encode("cp1252"), "--encoding"),
        ("a,b,label\n1,2,x\n3,,y\n", "t.csv:3: the column 'b' is empty"),
        ("a;b;label\n1,234;2;x\n", "--decimal"),
        ("text,label\n" + "a" * 100_001 + ",x\n", "limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_names_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(EverlearnError, match=cause) as caught:
        read(tmp_path / "t.csv", content)
    assert "t.csv" in str(caught.value)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_of_several_batches(tmp_path, save, order):
    x, y = np.arange(5000.0).reshape(2500, 2).copy(order), np.arange(2500)
    save(tmp_path / "t.npz", X=x, y=y)
    assert read(tmp_path / "t.npz") == list(zip(x.tolist(), y.tolist(), strict=True))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": np.ones((0, 3)), "y": []}, "has no rows"),
        ({"x": np.ones((2, 3)), "y": [1]}, "2 vectors, but labels"),
        ({"x": np.ones((2, 3))}, "no array y"),
        ({"x": np.ones((1, 3)), "y": np.array([{}])}, "unsafe"),
        ({"x": np.ones((1, 9000)), "y": [1]}, "limit is 8,192"),
    ],
)
def test_a_bad_npz(tmp_path, arrays, cause):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(EverlearnError, match=cause):
        read(tmp_path / "t.npz")


def mixed(path, content, **options):
    path.write_text(content, "utf-8")
    (source,) = open_sources([path], Reading(may_mix=True, **options))
    (batch,) = source.batches()
    return source, batch


HEADLESS = '"2","Club wins","A late goal."\n"1","Prices rise","Flour."\n"2","A record","Fast."\n'


@pytest.mark.parametrize("label", [None, "1", "2"])
def test_a_table_without_a_header_is_told_so_and_then_read_whole(tmp_path, label):
    with pytest.raises(EverlearnError, match="--no-header"):
        mixed(tmp_path / "t.csv", HEADLESS, label_column=label)
    _, batch = mixed(tmp_path / "t.csv", HEADLESS, has_header=False, label_column=label and "1")
    assert (batch.labels, batch.inputs.column_names) == (["2", "1", "2"], ["2", "3"])


def test_repeated_text_columns_are_all_used(tmp_path):
    content = "id,subject,body,amount,label\n1,Hello,my card,5,a\n"
    source, _ = mixed(tmp_path / "t.csv", content, text_columns=["Subject", "body"])
    assert source.columns == ["subject", "body", "amount"]
    assert source.column_kinds == {"subject": "text", "body": "text"}
    assert mixed(tmp_path / "t.csv", content, text_columns=["body"])[1].inputs == ["my card"]


@pytest.mark.parametrize(
    "content",
    [
        "sum,town,label\n1234.5,café,a\n,x,b\n-2,y,a\n",
        "sum;town;label;;\n1.234,5 €;cafe\u0301 ;a;;\n#N/A;x;b;;look\n(2);y;a;;\n",
        'sum,town,label\n$,,\n"$1,234.50",café,a\n?,x,b\n-$2,y,a\n',
    ],
)
def test_a_mixed_tables_notation_is_settled(tmp_path, content):
    found = mixed(tmp_path / "t.csv", content)[1].inputs.to_pydict()
    assert found == {"sum": [1234.5, None, -2], "town": ["café", "x", "y"]}


def test_rows_and_lines_are_counted_through_many_blocks(tmp_path):
    odd = {700: '"two\nlines",a', 1023: '"at the\nend",a', 2500: "short"}
    lines = [odd.get(row, f'"text {row}",a') for row in range(1, 4001)]
    (tmp_path / "t.csv").write_text("text,label\n" + "\n".join(lines))
    batches = list(open_sources([tmp_path / "t.csv"], Reading())[0].batches())
    assert [row for batch in batches for row in batch.rows] == [*range(1, 2500), *range(2501, 4001)]
    assert (batches[-1].inputs[-1], batches[-1].places[-1][-5:]) == ("text 4000", ":4003")
