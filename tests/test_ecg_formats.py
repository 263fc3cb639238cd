import os
import zipfile
from pathlib import Path

import edfio
import numpy as np
import pandas as pd
import pytest

from uqcore.cases import limits
from uqcore.cases.ecg.formats import read_tracing, recordings
from uqcore.cases.ecg.formats.leads import standard_lead
from uqcore.records import AmbiguousInput, InputError

pytestmark = pytest.mark.filterwarnings("error")

N = 3600
COUNTS = np.random.default_rng(0).integers(-900, 900, N)
SIGNAL = np.round(COUNTS * 0.217, 3)


@pytest.fixture
def saved(tmp_path):
    def save(head, *columns, separator=",", name="ecg.csv"):
        path = tmp_path / name
        rows = (separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
        path.write_text(head + "".join(rows), encoding="utf-8")
        return path

    return save


def commas(values):
    return [f"{value:g}".replace(".", ",") for value in values]


def wfdb_record(folder, names=("V5", "MLII"), stem="rec", rate=" 360 3600"):
    np.stack([COUNTS + i for i in range(len(names))], axis=1).astype("<i2").tofile(folder / f"{stem}.dat")
    lines = [f"rec {len(names)}{rate}", *(f"rec.dat 16 1/mV 16 0 0 0 0 {name}" for name in names), "# Jane Roe"]
    (folder / f"{stem}.hea").write_text("\n".join(lines) + "\n")
    return folder / f"{stem}.hea"


def edf_file(path, labels, kind="Edf", **options):
    signal = getattr(edfio, f"{kind}Signal")
    signals = [signal(SIGNAL + i, 360, label=label) for i, label in enumerate(labels)]
    getattr(edfio, kind)(signals, **options).write(path)
    return path


def refusal(path, **settings):
    with pytest.raises(InputError) as caught:
        read_tracing(path, **settings)
    assert "\n" not in str(caught.value) and "/tmp" not in str(caught.value) and "Roe" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize("stem", ["rec", "Jö, visit 1.5"])
@pytest.mark.parametrize("suffix", [".hea", ".dat", ""])
def test_wfdb_by_any_of_its_names(tmp_path, stem, suffix):
    wfdb_record(tmp_path, stem=stem)
    tracing = read_tracing(tmp_path / (stem + suffix), rate=500)
    assert (tracing.rate, tracing.lead, tracing.channel, tracing.channels) == (360, "II", "MLII", ("V5", "MLII"))
    np.testing.assert_array_equal(tracing.samples, COUNTS + 1)


def test_a_renamed_header_does_not_read_the_record_that_took_its_name(tmp_path):
    header = wfdb_record(tmp_path, stem="rec (1)")
    (tmp_path / "rec.dat").write_bytes(bytes(4 * N))
    np.testing.assert_array_equal(read_tracing(header).samples, COUNTS + 1)


@pytest.mark.parametrize("inside", ["", "a folder/", "../"])
def test_zipped_wfdb(tmp_path, inside):
    wfdb_record(tmp_path)
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        for name in ("rec.hea", "rec.dat"):
            archive.writestr(inside + name, (tmp_path / name).read_bytes())
            archive.writestr(f"__MACOSX/{inside}._{name}", "litter")
        archive.writestr("README.txt", "notes")
    np.testing.assert_array_equal(read_tracing(tmp_path / "r.zip").samples, COUNTS + 1)


def test_wfdb_faults(tmp_path):
    header, signal = wfdb_record(tmp_path), tmp_path / "rec.dat"
    signal.write_bytes(signal.read_bytes()[:-2])
    assert "cut short" in str(refusal(header))
    signal.rename(tmp_path / "other.dat")
    assert "rec.dat is missing" in str(refusal(header))
    assert "other.hea" in str(refusal(tmp_path / "other.dat"))
    original = header.read_text()
    for name in ("../rec.dat", str(tmp_path / "other.dat"), f"file://{tmp_path}/other.dat"):
        header.write_text(original.replace("rec.dat", name))
        assert "outside its folder" in str(refusal(header))
    header.write_text(original[:40])
    assert "header is damaged" in str(refusal(header))


def test_wfdb_with_no_rate_asks(tmp_path):
    header = wfdb_record(tmp_path, rate="")
    assert refusal(header).setting == "rate"
    assert len(read_tracing(header, rate=500).samples) == N


def test_each_recording_is_listed_once(tmp_path):
    wfdb_record(tmp_path)
    paths = [tmp_path / name for name in ("rec.atr", "rec.dat", "rec.hea", "rec.xyz", "rec.csv", "lone.dat")]
    assert [path.name for path in recordings(paths)] == ["rec.hea", "rec.csv", "lone.dat"]


@pytest.mark.parametrize("kind", ["Edf", "Bdf"])
def test_edf(tmp_path, kind):
    path = edf_file(tmp_path / f"r.{kind}", ["EEG Fpz-Cz", "ECG I", "ECG II"], kind)
    tracing = read_tracing(path)
    assert (tracing.rate, tracing.lead, tracing.channels) == (360, "II", ("ECG I", "ECG II"))
    np.testing.assert_allclose(tracing.samples, SIGNAL + 2, atol=0.01)
    path.write_bytes(path.read_bytes()[:-10])
    assert "cut short" in str(refusal(path))


def test_an_interrupted_edf_has_a_gap(tmp_path):
    path = edf_file(tmp_path / "r.edf", ["ECG"], annotations=[])
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+9\x14\x14\0", b"+12\x14\x14"))
    assert np.flatnonzero(np.isnan(read_tracing(path).samples)).tolist() == list(range(9 * 360, 12 * 360))


@pytest.mark.parametrize("labels", [["EEG Fpz-Cz", "EOG left"], ["C3-A2"], ["Resp", "SpO2"]])
def test_an_edf_with_no_ecg(tmp_path, labels):
    assert "no ECG" in str(refusal(edf_file(tmp_path / "r.edf", labels)))


@pytest.mark.parametrize(
    ("line", "rate"),
    [
        ("# Sampling Rate (Hz):= 1000.00", 1000),
        ("Sample Rate,512 hertz", 512),
        ("fs=360", 360),
        ("# fs = 360, gain = 200", 360),
        ("Messrate;512 Hertz", 512),
        ('Fréquence d’échantillonnage,"511,422 Hz"', 511.422),
        ("Näytetaajuus,511,422 hertz", 511.422),
        ("Sampling frequency: 1,000 Hz", 1000),
        ("Sample rate: 0.5 kHz", 500),
        ("Sample Rate,250", 250),
        ('# {"device": "x", "sampling rate": 1000, "channels": [1]}', 1000),
        ("Low-pass filter: 150 Hz\nHeart rate: 72\nSampled at 500 Hz", 500),
        ("ECG (360 Hz)", 360),
    ],
)
def test_rate_from_a_header_line(saved, line, rate):
    tracing = read_tracing(saved(line + "\n", SIGNAL), rate=125)
    assert tracing.rate == rate
    np.testing.assert_array_equal(tracing.samples, SIGNAL)


@pytest.mark.parametrize("values", [SIGNAL, commas(SIGNAL), [f'"{v}"' for v in commas(SIGNAL)]])
@pytest.mark.parametrize(
    "head",
    [
        'Name,Jane Roe\nDate of Birth,"Jan 1, 1970"\nDevice,"Watch6,2"\nSample Rate,512 hertz\n,\n,\n'
        "Lead,Lead I\nUnit,µV\n\n",
        "Name;Jane Roe\nGeburtstag;01.01.1970\nMessrate;512 Hertz\nAbleitung;Ableitung I\nEinheit;µV\n",
        "Sample Rate,512 hertz\nLead,Lead I\nName,Jane Roe\n",
        "Sample Rate,512 hertz\nLead,Lead I\nDate of Birth,1970-01-01\n",
    ],
)
def test_a_watch_export(saved, head, values):
    tracing = read_tracing(saved(head, values))
    assert (tracing.rate, tracing.lead, tracing.channels) == (512, "I", ("I",))
    np.testing.assert_array_equal(tracing.samples, SIGNAL)


def test_personal_lines_are_never_shown(saved):
    assert refusal(saved("Name,Jane Roe\n", SIGNAL, SIGNAL), rate=360).choices == ("signal 1", "signal 2")
    assert read_tracing(saved("Jane Roe\n", SIGNAL), rate=360).channels == ("ECG",)
    assert "Row 3601" in str(refusal(saved("", [*SIGNAL, "Jane Roe"]), rate=360))


TIMES = {
    "seconds": ("time", lambda t: t),
    "rounded": ("Time (s)", lambda t: t.round(3)),
    "coarse": ("t", lambda t: t.round(2)),
    "whole ms": ("time_ms", lambda t: np.rint(t * 1e3).astype(int)),
    "µs, unstated": ("timestamp", lambda t: np.rint(t * 1e6).astype(int)),
    "epoch s": ("timestamp", lambda t: t + 1714920600),
    "epoch ms": ("timestamp", lambda t: np.rint(t * 1e3).astype(int) + 1714920600_000),
    "epoch ns": ("time", lambda t: np.rint(t * 1e9).astype(int) + 1714920600 * 10**9),
    "iso": ("when", lambda t: [f"2024-05-05T10:00:{s:06.3f}Z" for s in t]),
    "midnight": ("time", lambda t: [f"23:59:{s + 58:06.3f}" if s < 2 else f"00:00:{s - 2:06.3f}" for s in t]),
}


@pytest.mark.parametrize("rate", [125, 360, 700, 1000])
@pytest.mark.parametrize("kind", TIMES)
def test_rate_and_gaps_from_a_time_column(saved, kind, rate):
    name, spell = TIMES[kind]
    tracing = read_tracing(saved(f"{name},ecg\n", spell(np.arange(N) / rate), SIGNAL))
    assert tracing.rate == rate
    np.testing.assert_array_equal(tracing.samples, SIGNAL)

    kept = np.r_[:1000, 1200:N]
    tracing = read_tracing(saved(f"{name},ecg\n", spell(kept / rate), SIGNAL[kept]))
    assert tracing.rate == pytest.approx(rate, rel=0.003)
    assert np.isnan(tracing.samples).sum() == pytest.approx(200, abs=10 if kind == "coarse" else 1)


def test_physionet_exports(saved):
    clock = [f"'0:{i / 360:06.3f}'" for i in range(N)]
    for head, times in [
        ("'Elapsed time','V5','MLII'\n'hh:mm:ss.mmm','mV','mV'\n", clock),
        ("'sample interval','V5','MLII'\n'0.00277778 sec','mV','mV'\n", range(N)),
    ]:
        tracing = read_tracing(saved(head, times, COUNTS, SIGNAL))
        assert (tracing.rate, tracing.lead, tracing.channels) == (360, "II", ("V5", "MLII"))
        np.testing.assert_array_equal(tracing.samples, SIGNAL)


@pytest.mark.parametrize("head", ["", "index,value\n", "time,ecg\n", ",0\n", "'sample #','MLII'\n", "Name,Jane Roe\n"])
def test_a_counter_is_not_a_time(saved, head):
    path = saved(head, range(N), COUNTS + 1000)
    error = refusal(path)
    assert error.setting == "rate" and "--rate" in str(error)
    np.testing.assert_array_equal(read_tracing(path, rate=250).samples, COUNTS + 1000)


def test_faults_of_time(saved):
    times = np.arange(N) / 360
    assert "backwards at row 3" in str(refusal(saved("time,ecg\n", times[::-1], SIGNAL)))
    assert "Row 2 has" in str(refusal(saved("time,V1\n", ["#REF!", *times[1:]], SIGNAL)))
    assert "500 Hz" in str(refusal(saved("fs=500\ntime,ecg\n", times, SIGNAL)))
    assert "evenly" in str(refusal(saved("time,ecg\n", times**2, SIGNAL)))
    assert "outside" in str(refusal(saved("time_s,ecg\n", times * 100, SIGNAL)))
    assert "hours" in str(refusal(saved("time,ecg\n", [*times[:-1], 1e9], SIGNAL)))
    assert refusal(saved("time,ecg\n", np.arange(N) / 10, SIGNAL)).setting == "rate"
    assert all("outside" in str(refusal(saved("", SIGNAL), rate=rate)) for rate in (0, 44_100, np.nan))


@pytest.mark.parametrize("empty", ["", '""', "NaN"])
def test_empty_cells_are_gaps(saved, empty):
    cells, expected = list(SIGNAL), SIGNAL.copy()
    cells[5:700], expected[5:700] = [empty] * 695, np.nan
    for path in (saved("ecg\n", cells), saved("time,ecg\n", np.arange(N) / 360, cells, name="timed.csv")):
        np.testing.assert_array_equal(read_tracing(path, rate=360).samples, expected)


def test_a_workbook(tmp_path):
    pd.DataFrame({"Time": np.arange(400) / 250, "Lead II": SIGNAL[:400]}).to_excel(tmp_path / "r.xlsx", index=False)
    tracing = read_tracing(tmp_path / "r.xlsx")
    assert (tracing.rate, tracing.lead) == (250, "II")
    np.testing.assert_array_equal(tracing.samples, SIGNAL[:400])


@pytest.mark.parametrize(
    ("names", "setting", "position", "lead"),
    [
        ("I,Lead II,V1", None, 1, "II"),
        ("hr,avr,V1", None, 1, "aVR"),
        ("hr,rr,EKG", None, 2, None),
        ("hr,rr,EKG", "v1", 2, "V1"),
        ("I,MLII,V1", "v1", 2, "V1"),
        ("I,MLII,V1", "II", 1, "II"),
        ("ch1,ch2,ch3", "CH2", 1, None),
    ],
)
def test_choosing_a_lead(saved, names, setting, position, lead):
    tracing = read_tracing(saved(names + "\n", COUNTS, COUNTS + 1, COUNTS + 2), rate=360, lead=setting)
    assert tracing.lead == lead
    np.testing.assert_array_equal(tracing.samples, COUNTS + position)


@pytest.mark.parametrize(("names", "setting"), [("ch1,ch2", None), ("ECG1,ECG2", None), ("I,II", "V9")])
def test_an_unsettled_lead_lists_the_choices(saved, names, setting):
    error = refusal(saved(names + "\n", SIGNAL, SIGNAL), rate=360, lead=setting)
    assert isinstance(error, AmbiguousInput)
    assert (error.setting, error.choices) == ("lead", tuple(names.split(",")))


@pytest.mark.parametrize("name", ["EEG Fpz", "hr", "Resp (a.u.)"])
def test_a_lone_column_of_something_else(saved, name):
    assert "no ECG" in str(refusal(saved(name + "\n", SIGNAL), rate=360))
    assert "no ECG" in str(refusal(saved(f"time,Left {name}\n", np.arange(N) / 360, SIGNAL)))


def test_standard_names():
    names = {"ii": "II", "ECG II (mV)": "II", "LeadIII": "III", "DII": "II", "AVF": "aVF", "ECG (V)": None}
    assert {name: standard_lead(name) for name in names} == names


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.pdf", b"%PDF-1.7", "Export the signal"),
        ("r.csv", b"\x89PNG\r\n", "Export the signal"),
        ("r.edf", b"\xff\xd8\xff\xe0", "Export the signal"),
        ("r.wav", b"RIFF\0\0\0\0WAVE", "sound"),
        ("r.edf", b"0       short", "damaged"),
        ("r.zip", b"PK\3\4", "damaged"),
        ("r.csv", b"", "empty"),
        ("r.csv", b"file,label\na.jpg,nv\n", "no column of ECG"),
        ("r.csv", (b"0.5," * 139 + b"1\n") * 3, "one heartbeat"),
        ("r.docx", b"text", "not read as an ECG"),
    ],
)
def test_the_wrong_kind_of_file(tmp_path, name, content, message):
    assert "no such file" in str(refusal(tmp_path / name))
    (tmp_path / name).write_bytes(content)
    assert message in str(refusal(tmp_path / name, rate=360))


def test_limits(tmp_path, monkeypatch):
    header = wfdb_record(tmp_path, rate=f" 360 {360 * 3600 * 49}")
    assert "49.0 hours" in str(refusal(header))
    with zipfile.ZipFile(tmp_path / "r.zip", "w") as archive:
        archive.write(tmp_path / "rec.dat", "rec.dat")
    monkeypatch.setattr(limits, "MAX_UNZIPPED_BYTES", 100)
    assert "Unzipped" in str(refusal(tmp_path / "r.zip"))


@pytest.mark.skipif(not os.environ.get("UQCORE_DATA"), reason="needs UQCORE_DATA")
@pytest.mark.parametrize(
    ("name", "length", "rate", "lead"),
    [
        ("as_saved/s0010_re.xyz", 38_400, 1000, "II"),
        ("as_saved/plux_supine_1min.edf", 60_000, 1000, None),
        ("as_saved/biosppy_ecg.txt", 15_000, 1000, None),
        ("as_saved/polar_h10.csv", 7800, 130.17, None),
        ("mitdb/100", 650_000, 360, "II"),
    ],
)
def test_files_as_devices_saved_them(name, length, rate, lead):
    tracing = read_tracing(Path(os.environ["UQCORE_DATA"], name))
    assert (np.isfinite(tracing.samples).sum(), round(tracing.rate, 2), tracing.lead) == (length, rate, lead)
