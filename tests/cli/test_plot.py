import json

import pytest
from matplotlib.image import imread

from sparring.cli.main import main

FIGURES = [{"accuracy": 0.25}, {"seat_0/loss": 3, "variety": 1}, {"accuracy": 0.75}]


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, figures in ("long", FIGURES), ("_[b]$x^$", FIGURES[:1]):
        points = [
            {"step": 100 * i, "episodes": 10 * i, "seconds": i, "time": 0} | each
            for i, each in enumerate(figures)
        ]
        (tmp_path / name).mkdir()
        (tmp_path / name / "metrics.jsonl").write_text(
            "".join(json.dumps(p) + "\n" for p in points)
        )


def curves(capsys, *arguments):
    assert main(["plot", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_usual_curves(capsys):
    assert curves(capsys, "long", "--by", "seconds") == {
        "accuracy": {"long": {"seconds": [0, 2], "values": [0.25, 0.75]}},
        "seat_0/loss": {"long": {"seconds": [1], "values": [3]}},
    }


def test_choosing_tags(capsys):
    assert list(curves(capsys, "long", "--tag", "VAR", "--tag", "loss")) == [
        "variety",
        "seat_0/loss",
    ]
    assert len(curves(capsys, "long", "--tag", "all")) == 3


def test_several_runs_in_the_terminal(capsys):
    assert main(["plot", "long", "_[b]$x^$"]) == 0
    accuracy, loss = capsys.readouterr().out.split("\n\n")
    assert all(text in accuracy for text in ("accuracy, by steps", "long", "_[b]$x^$", "0.75"))
    assert "_[b]" not in loss


def test_png():
    assert main(["plot", "long", "_[b]$x^$", "--out", "new/curves.PNG"]) == 0
    pixels = (imread("new/curves.PNG")[..., :3] * 255).round().reshape(-1, 3)
    for colour in (0x1F, 0x77, 0xB4), (0xFF, 0x7F, 0x0E):  # one for each run
        assert (pixels == colour).all(axis=1).any()


def test_a_file_that_was_saved_again_or_is_being_written(tmp_path, capsys):
    clean, path = curves(capsys, "long"), tmp_path / "long/metrics.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n") + b'{"ste')
    assert curves(capsys, "long") == clean


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("nowhere", "", "nowhere"),
        ("latest", "", "no run"),
        ("long --tag acuracy", "", "Did you mean 'accuracy'?"),
        ("long --out curves.txt", "", ".png"),
        ("long --out file/curves.png", "", "--out: can't write"),
        ("file", "", "no curves yet"),
        ("file", "\n[1]\n", "file: line 2"),
        ("file", '{"step": 1}\n', "file: line 1"),
        pytest.param("file", "[" * 100_000 + "\n", "file: line 1", id="nested"),
    ],
)
def test_bad_input(tmp_path, capsys, arguments, content, message):
    (tmp_path / "file").write_text(content)
    assert main(["plot", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
