"""Seeded properties of the readers: any dialect reads as the clean file, and any damage gives one line."""

import csv
import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import brought
from drawn import film
from pictures import png
from uqcore.cases import clinical
from uqcore.cases.ecg.formats import read_tracing
from uqcore.cases.modalities import MODALITIES
from uqcore.cases.table import read_table
from uqcore.data.manifest import read_manifest
from uqcore.metrics.reading import read_predictions
from uqcore.records import InputError, Settings

SEEDS = range(60)


def in_some_dialect(frame, rng, above=()):
    separator, decimal = [(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ",")][rng.integers(5)]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    rows = frame.to_csv(index=False, sep=separator, decimal=decimal, quoting=int(quoting)).splitlines()
    ending = ["\n", "\r\n"][rng.integers(2)]
    text = ending.join([*above, *rows]) + ending * rng.integers(3)
    return text.encode(rng.choice(["utf-8", "utf-8-sig"]))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_reads_the_same_in_any_dialect(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rows, words = rng.integers(3, 40), ["left arm", "é", "a;b", "x, y", 'the "one"', "<b>", "naevus"]
    frame = pd.DataFrame({"label": rng.choice(words, rows), "count": rng.integers(-99, 999, rows)})
    for column in range(rng.integers(1, 5)):
        values = rng.normal(0, 10.0 ** rng.integers(-2, 3), rows).round(4)
        frame[f"value {column}"] = np.where(rng.random(rows) < 0.1, np.nan, values)
    frame = frame[rng.permutation(frame.columns)]
    (tmp_path / "t.csv").write_bytes(in_some_dialect(frame, rng, ["Export of the clinic", ""][: rng.integers(3)]))
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv").reset_index(drop=True), frame, check_dtype=False)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_tracing_keeps_its_samples_and_rate_in_any_dialect(tmp_path, seed):
    rng = np.random.default_rng(seed)
    rate, length = rng.choice([125, 200, 250, 360, 500, 512, 1000]), rng.integers(600, 3000)
    names = ["II", *rng.choice(["I", "aVF", "V1", "V5"], rng.integers(4), replace=False)]
    frame = pd.DataFrame({name: rng.normal(0, 2, length).round(4) for name in rng.permutation(names)})
    above = ["Name,Jane Doe", f"Sample Rate,{rate} hertz"]
    if unit := rng.choice(["", "s", "ms", "ns"]):
        times = (np.arange(length) / rate + rng.integers(100)) * {"s": 1, "ms": 1e3, "ns": 1e9}[unit]
        frame.insert(0, f"time ({unit})", times.round(5))
        above = []
    (tmp_path / "t.csv").write_bytes(in_some_dialect(frame, rng, above))
    tracing = read_tracing(tmp_path / "t.csv")
    assert (tracing.lead, tracing.rate) == ("II", pytest.approx(rate, rel=1e-3))
    np.testing.assert_allclose(tracing.samples, frame["II"], atol=1e-6)


def damaged(content, rng):
    """Cut short, with a stretch lost, or with some bytes changed, mostly in the header."""
    data, kind = bytearray(content), rng.integers(4)
    if kind == 0:
        return data[: rng.integers(len(data))]
    if kind == 1:
        first = rng.integers(len(data))
        return data[:first] + data[first + rng.integers(1, 200) :]
    for at in rng.integers(min(len(data), 600) if kind == 2 else len(data), size=rng.integers(1, 6)):
        data[at] = rng.choice([0, 255, *b'09,;"\n-e', rng.integers(256)])
    return data


def survives(read, path, content, rounds):
    refused = 0
    for seed in range(rounds):
        path.write_bytes(damaged(content, np.random.default_rng([seed, len(content)])))
        try:
            read(path)
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
        except Exception as error:
            raise AssertionError(f"{path.name}, seed {seed}") from error
    return refused


@pytest.mark.parametrize(("name", "kind"), [("ecg", "ecg"), ("skin", "image"), ("lung", "audio")])
def test_a_damaged_case_is_read_or_refused_in_one_line(tmp_path, name, kind, rounds=30):
    def read(path):
        inputs = MODALITIES[kind].read(path, Settings()).inputs
        assert all(np.isfinite(values).any() and not np.isinf(values).any() for values in inputs.values())

    for file, (content, outcome) in getattr(brought, name)(tmp_path).items():
        if outcome == brought.TWIN:
            assert survives(read, tmp_path / file, content, rounds) or file.endswith((".csv", ".txt"))


@pytest.mark.parametrize("suffix", ["mp4", "avi"])
def test_a_damaged_video_is_read_or_refused_in_one_line(tmp_path, suffix, rounds=60):
    path = film(tmp_path / f"clip.{suffix}", 0, True)
    assert survives(lambda path: MODALITIES["video"].read(path, Settings()), path, path.read_bytes(), rounds)


@pytest.mark.parametrize(
    "read",
    [
        read_predictions,
        read_manifest,
        lambda path: clinical.fitted(table := read_table(path), clinical.describe(table, wanted=True)),
    ],
    ids=["predictions", "manifest", "clinical"],
)
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_a_damaged_table_is_read_or_refused_in_one_line(tmp_path, read, suffix, rounds=80):
    share = np.linspace(0.1, 0.9, 12).round(2)
    frame = pd.DataFrame({"label": ["a", "b"] * 6, "p_a": share, "p_b": 1 - share, "group": range(12), "split": "test"})
    content = {"csv": frame.to_csv(index=False).encode(), "xlsx": brought.workbook(frame)}.get(suffix)
    assert survives(read, tmp_path / f"t.{suffix}", content or frame.to_parquet(), rounds)


CAPPED = """
import resource, sys, psutil
from pathlib import Path
from uqcore.cases.modalities import MODALITIES
from uqcore.records import InputError, Settings
import av, edfio, openpyxl, soundfile, wfdb, uqcore.cases.image.formats
used = psutil.Process()
resource.setrlimit(resource.RLIMIT_DATA, (used.memory_info().data + 400_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (round(sum(used.cpu_times()[:2])) + 30,) * 2)
for path in sorted(Path(sys.argv[1]).glob("*/*")):
    try:
        MODALITIES[path.parent.name].read(path, Settings(rate=360))
    except InputError as error:
        print(path.name, error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_what_is_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    def sparse(file, head, size):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        with (tmp_path / file).open("wb") as opened:
            opened.write(head)
            opened.truncate(size or len(head))

    rows = b"0\n" * 5_000_000
    with zipfile.ZipFile(bomb := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open("a.csv", "w", force_zip64=True) as member:
            for _ in range(101):
                member.write(rows)
    header = brought.edf(np.sin(np.arange(360)), 360)[:768]
    wav = brought.sound(np.zeros(10), 48_000)[:40] + (900_000_000).to_bytes(4, "little")
    files = {
        "ecg/bytes.csv": (b"II\n", 1_100_000_000),
        "ecg/bomb.zip": (bomb.getvalue(), 0),
        "ecg/bomb.xlsx": (bomb.getvalue(), 0),
        "ecg/bomb.csv.gz": (gzip.compress(rows) * 101, 0),
        "ecg/rows.csv": (rows * 11, 0),
        "ecg/week.edf": (header[:236] + b"600000  " + header[244:], 768 + 600_000 * 1440),
        "image/pixels.png": (png(30_000, 30_000, 8, 2), 0),
        "audio/hours.wav": (wav, 900_000_044),
    }
    for file, (head, size) in files.items():
        sparse(file, head, size)
    said = subprocess.check_output([sys.executable, "-c", CAPPED, tmp_path], text=True).splitlines()
    assert len(said) == len(files) and all("limit" in line for line in said), said
