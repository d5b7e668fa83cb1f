"""`predict` gives one row for each input row, which joins back to it."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from everlearn import Model
from tests.synthetic import picture_folder


@pytest.fixture
def numbers(everlearn):
    frame = pd.DataFrame({"a": [0.0, 9.0], "b": [1.0, 5.0]})
    Model("vectors", scaling="none").learn(frame, ["=low", "high"]).save("m")


def outcomes(lines):
    assert all(("error" in line) != ("label" in line) for line in lines)
    return [(line["row"], line.get("id"), line.get("label")) for line in lines]


def read_back(path):
    if path.endswith(".xlsx"):
        header, *rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
        return [dict(zip(header, row, strict=True)) for row in rows]
    if path.endswith(".csv"):
        with Path(path).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
    if path.endswith(".jsonl"):
        return list(map(json.loads, Path(path).read_text().splitlines()))
    return pd.read_parquet(path).to_dict("records")


def test_a_blank_text_keeps_its_row(everlearn, tiny_encoders):
    Model(tiny_encoders / "texts").learn(["aaa", "zzz"], ["a", "z"]).save("m")
    Path("t.csv").write_text(f"id,text\n101,aaa\n102,\n\n103,zzz\n104,{'a' * 100_001}\n,\n")
    expected = [(1, "101", "a"), (2, "102", None), (3, "103", "z"), (4, "104", None)]
    assert outcomes(everlearn("predict", "m", "t.csv", "--json").lines) == expected
    assert "t.csv:3: has no input" in everlearn("predict", "m", "t.csv").out
    assert everlearn("predict", "m", "t.csv", "--strict").failed_with("t.csv:3")
    Path("t.txt").write_text("aaa\n\nzzz\n\n")
    lines = everlearn("predict", "m", "t.txt", "--json").lines
    assert outcomes(lines) == [(1, None, "a"), (2, None, None), (3, None, "z")]


def test_a_pictures_id_is_its_path_in_the_source(everlearn, tiny_encoders):
    picture_folder(Path("p"), ["blue", "red"], each=1)
    everlearn("learn", "m", "p", "--encoder", tiny_encoders / "pictures")
    Path("p/broken.png").write_text("no picture")
    expected = [(1, "blue/0.png", "blue"), (2, "broken.png", None), (3, "red/0.png", "red")]
    assert outcomes(everlearn("predict", "m", "p", "--json").lines) == expected
    assert everlearn("predict", "m", "p/broken.png").failed_with("no usable samples")


@pytest.mark.parametrize(
    "bad", ["", "x,1", ",", "1,2,3", "1e300,1", "inf,1", "1", '"1,1', '"1"2,1']
)
def test_an_unusable_row_of_numbers_stops_nothing(everlearn, numbers, bad):
    Path("t.csv").write_text(f"a,b\n0,1\n{bad or '?,1'}\n9,5\n")
    lines = everlearn("predict", "m", "t.csv", "--json").lines
    assert outcomes(lines) == [(1, None, "=low"), (2, None, None), (3, None, "high")]


def test_nor_does_a_bad_record_or_vector(everlearn, numbers):
    Path("t.jsonl").write_text('{"ticket_id":7,"a":0,"b":1}\n{"a":\n{"ticket_id":9,"a":9,"b":5}\n')
    lines = everlearn("predict", "m", "t.jsonl", "--json").lines
    assert outcomes(lines) == [(1, 7, "=low"), (2, None, None), (3, 9, "high")]
    np.save("t.npy", [[np.nan, 1], [9, 5]])
    lines = everlearn("predict", "m", "t.npy", "--json").lines
    assert outcomes(lines) == [(1, None, None), (2, None, "high")]


@pytest.mark.parametrize("name", ["o.csv", "o.jsonl", "o.parquet", "o.xlsx"])
def test_output_has_the_inputs_columns_beside_the_answer(everlearn, numbers, name):
    Path("t.csv").write_text("id,a,b,note,label\n007,-0.5,1,=1+1,x\n008,,1,<r>&</r>,y\n")
    assert everlearn("predict", "m", "t.csv", "--output", name).out == ""
    first, second = read_back(name)
    guard = "'" * (name == "o.csv")
    assert list(first)[:7] == ["row", "id", "a", "b", "note", "input_label", "label"]
    assert (first["id"], float(first["a"]), int(second["row"])) == ("007", -0.5, 2)
    assert (first["note"], first["label"]) == (f"{guard}=1+1", f"{guard}=low")
    assert (second["note"], second["input_label"]) == ("<r>&</r>", "y")
    assert "'a' is empty" in second["error"]
    assert sorted(path.name for path in Path().iterdir()) == ["m", name, "t.csv"]


def test_sources_of_other_shapes_share_one_output(everlearn, numbers):
    records = [{"a": 0, "b": 1, "note": 5}] * 1500 + [{"a": 0.5, "b": 1, "note": "x", "late": [1]}]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)))
    np.save("t.npy", [[9, 5]])
    assert everlearn("predict", "m", "t.jsonl", "t.npy", "--output", "o.parquet").status == 0
    *_, first, late, vector = read_back("o.parquet")
    assert (first["note"], late["a"], list(late["late"]), late["row"]) == ("5", 0.5, [1], 1501)
    assert (vector["source"], vector["row"], vector["label"]) == ("t.npy", 1, "high")


def test_a_failure_leaves_the_output_as_it_was(everlearn, numbers):
    Path("t.csv").write_text("a,b\n0,1\n,1\n")
    Path("o.csv").write_text("earlier")
    assert everlearn("predict", "m", "t.csv", "--output", "o.csv", "--strict").failed_with("t.csv")
    assert everlearn("predict", "m", "t.csv", "--output", "t.csv").failed_with("overwrite")
    assert everlearn("predict", "m", "t.csv", "--output", "o.pdf").failed_with(".xlsx")
    assert Path("o.csv").read_text() == "earlier" and len(list(Path().iterdir())) == 3


@given(st.lists(st.tuples(st.sampled_from(["0", "9", "", "x"]), st.text('=a,"\n', max_size=4))))
def test_every_row_comes_back_in_its_place(everlearn, numbers, rows):
    rows = [("0", "a"), *rows]
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("a", "b", "note"), *((a, 1, note) for a, note in rows)])
    assert everlearn("predict", "m", "t.csv", "--output", "o.jsonl").status == 0
    found = [(row["row"], row["note"], "label" in row) for row in read_back("o.jsonl")]
    assert found == [(n, note.strip(), a.isdigit()) for n, (a, note) in enumerate(rows, 1)]
