from pathlib import Path

import numpy as np
import pytest
import typer

from everlearn import Model
from everlearn.cli import app
from tests.synthetic import blobs, picture_folder


@pytest.fixture
def taught(everlearn):
    """The model `m` knows classes 0 to 3, from two files."""
    x, y = blobs()
    np.savez("first.npz", x=x[:100], y=y[:100])
    np.savez("second.npz", x=x[100:], y=y[100:])
    np.savez("test.npz", **dict(zip("xy", blobs(each=10, seed=1), strict=True)))
    for source in ("first.npz", "second.npz"):
        assert everlearn("learn", "m", source).status == 0
    return Path("m").read_bytes()


def samples(everlearn, model="m"):
    return {c["label"]: c["samples"] for c in everlearn("info", model, "--json").json["classes"]}


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_help_describes_every_parameter(everlearn, name):
    assert all(parameter.help for parameter in typer.main.get_command(app).commands[name].params)
    assert f"Usage: everlearn {name}" in everlearn(name, "--help").out


def test_demo(everlearn):
    ours, online, _ = everlearn("demo", "--out", "here").out.split("0 to 9")[1].split()[:3]
    assert float(ours[:-1]) > 97 > 30 > float(online[:-1])
    assert Path("here/report.html").read_text().count("image/svg+xml") == 2


def test_the_json_shapes(everlearn, taught):
    scored = everlearn("evaluate", "m", "test.npz", "--json").json
    assert (scored["accuracy"], scored["samples"], len(scored["classes"])) == (1, 40, 4)
    first = everlearn("predict", "m", "test.npz", "--json").lines[0]
    assert first.keys() == {"row", "input", "label", "confidence", "unknown", "novelty", "top"}
    assert first["top"][0] == {"label": 0, "confidence": first["confidence"]}
    expected = {"encoder": "vectors", "samples": 200, "resonators": 200, "readout": "consolidated"}
    assert everlearn("info", "m", "--json").json.items() >= expected.items()
    assert Path("m").read_bytes() == taught


def test_predict_says_unknown_and_explains(everlearn, taught):
    np.save("strange.npy", np.cos(np.arange(16.0)))
    shown = everlearn("predict", "m", "strange.npy", "--explain").out
    assert "unknown (" in shown
    assert "from a resonator of" in shown


def test_forget_rename_and_merge(everlearn, taught):
    everlearn("forget", "m", "0")
    everlearn("rename", "m", "1", "-1")
    everlearn("rename", "m", "2", "3")
    everlearn("learn", "other", "first.npz")
    assert everlearn("merge", "both", "m", "other").status == 0
    assert samples(everlearn, "both") == {-1: 50, 0: 50, 1: 50, 3: 100}
    assert everlearn("merge", "both", "m", "other").failed_with("both", "--force")


def test_learning_twice_warns_and_replace_starts_afresh(everlearn, taught):
    assert "already learned" in everlearn("learn", "m", "first.npz").err
    assert samples(everlearn)[0] == 100
    assert "already learned" not in everlearn("learn", "m", "first.npz", "--replace").err
    assert set(samples(everlearn).values()) == {50}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("learn m first.npz nan.npz", ["nan.npz[1]", "NaN"]),
        ("learn m narrow.npy --label 1", ["narrow.npy", "3 wide"]),
        ("learn m first.npz --label mug", ["whole numbers"]),
        ("learn m nothing.csv", ["nothing.csv", "no such file"]),
        ("learn m first.npz --encoder minilm", ["m:", "was built with"]),
        ("learn m first.npz --scaling none", ["m:", "scaling"]),
        ("learn m first.npz --max-resonators 2", ["m:", "4 classes"]),
        ("learn first.npz second.npz", ["first.npz", "not an everlearn model"]),
        ("learn nowhere/m first.npz", ["nowhere/m", "no folder"]),
        ("predict m --text hello", ["takes vectors"]),
        ("forget m 0 9", ["m:", "no class 9"]),
        ("merge m m texts", ["texts:", "encoder minilm"]),
        ("evaluate m test.npz --report m", ["would overwrite"]),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(everlearn, taught, command, words):
    np.savez("nan.npz", x=[[1] * 16, [np.nan] * 16], y=[5, 5])
    np.save("narrow.npy", np.ones((2, 3)))
    Model("minilm").save("texts")
    assert everlearn(*command.split()).failed_with(*words)
    assert Path("m").read_bytes() == taught


def test_wrong_usage_has_status_2(everlearn):
    assert everlearn("predict", "m").status == everlearn("learn").status == 2


def test_a_table_of_numbers_is_standardised_and_says_so(everlearn):
    Path("parts.csv").write_text("mass,length,class\n1000,0.1,a\n1200,0.2,a\n1100,0.9,b\n")
    assert "'standard'" in everlearn("learn", "m", "parts.csv", "--encoder", "vectors").err
    Path("new.csv").write_text("Length;Mass\n0,8;1010\n")
    assert everlearn("predict", "m", "new.csv", "--json").json["label"] == "b"


def test_an_unreadable_picture_is_skipped_unless_strict(everlearn, tiny_encoders):
    picture_folder(Path("photos"))
    Path("photos/red/broken.jpg").write_text("no picture")
    learn = ("learn", "m", "photos", "--encoder", tiny_encoders / "pictures")
    assert everlearn(*learn, "--strict").failed_with("broken.jpg")
    assert not Path("m").exists()
    done = everlearn(*learn)
    assert "broken.jpg" in done.err
    assert "12 samples of 3 classes (3 new); skipped 1" in done.out
    picture_folder(Path("test"), seed=1)
    assert everlearn("evaluate", "m", "test", "--json").json["accuracy"] == 1


def test_users_text_stays_text_in_the_report_and_the_terminal(everlearn, tiny_encoders):
    Path("a.csv").write_text("text,label\naaa,<b>\nzzz,\x1b[31mred\n")
    Path("b.csv").write_text("text,label\n<script>zzz,<i>\n")
    everlearn("learn", "m", "a.csv", "--encoder", tiny_encoders / "texts")
    everlearn("evaluate", "m", "b.csv", "--report", "r.html")
    assert "&lt;script&gt;zzz" in Path("r.html").read_text()
    assert r"\x1b[31mred" in everlearn("info", "m").out
