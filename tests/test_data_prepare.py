import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wfdb
from typer.testing import CliRunner

from uqcore import bundle
from uqcore.cli.data import app
from uqcore.data import mitdb, ucr
from uqcore.data.manifest import read_manifest
from uqcore.data.public.catalogue import SETS
from uqcore.data.public.ham10000 import with_twins_joined
from uqcore.data.public.prepare import prepare
from uqcore.records import InputError


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def lines(name, folder):
    return prepare(SETS[name], folder, folder).manifest.read_text().splitlines()


@pytest.mark.parametrize(("name", "separator"), [("HAM10000_metadata", ","), ("HAM10000_metadata.tab", "\t")])
def test_ham10000_tests_on_the_shipped_models_test_lesions(tmp_path, name, separator):
    held = bundle.read_heldout(bundle.locate("skin")).query("split == 'test' and shift == ''")
    images = [f"ISIC_{number:07}" for number in (*range(60), 29036, 27027)]
    images[10], images[59] = (Path(file).stem for file in held["id"][:2])
    lesions = [f"HAM_{number // 2:02}" for number in range(60)] + ["HAM_00", "HAM_twin"]
    table = pd.DataFrame({"lesion_id": lesions, "image_id": images, "dx": ["nv"] * 40 + ["mel"] * 20 + ["nv"] * 2})
    table = table.assign(dx_type="histo", age=45.0, sex="male", localization="lower extremity")
    write(tmp_path, {f"part_{at % 2}/{image}.jpg": "" for at, image in enumerate(images)})
    table.to_csv(tmp_path / name, sep=separator, index=False)
    first = lines("ham10000", tmp_path)
    assert first[0] == "file,label,group,split,age,sex,localization"
    assert first[2].startswith("part_1/ISIC_0000001.jpg,nv,HAM_00,") and first[2].endswith(",45.0,male,lower extremity")
    rows = read_manifest(tmp_path).rows
    assert {"HAM_05", "HAM_29"} <= set(rows["group"][rows["split"] == "test"]) <= {"HAM_05", "HAM_29", "HAM_00"}
    assert (rows.groupby("group")["split"].nunique() == 1).all()
    assert (rows["group"] == "HAM_00").sum() == 4

    table[:5].to_csv(tmp_path / "HAM10000_metadata.bad", index=False)
    table[::-1].to_csv(tmp_path / name, sep=separator, index=False)
    assert prepare(SETS["ham10000"], tmp_path, tmp_path, overwrite=True).manifest.read_text().splitlines() == first
    (tmp_path / "part_1/ISIC_0000003.jpg").unlink()
    with pytest.raises(InputError, match="lacks 1 of the images, first ISIC_0000003"):
        prepare(SETS["ham10000"], tmp_path, tmp_path, overwrite=True)


def test_twins_in_a_manifest_of_published_ids_share_a_group(tmp_path):
    rows = "ISIC_0029036.jpg,bkl,b\nISIC_0027027.jpg,bkl,a\nx.jpg,bkl,b\ny.jpg,nv,c\n"
    write(tmp_path, {line.split(",")[0]: "" for line in rows.split()} | {"manifest.csv": f"file,label,group\n{rows}"})
    assert with_twins_joined(read_manifest(tmp_path)).rows["group"].tolist() == ["a", "a", "a", "c"]


@pytest.fixture
def icbhi(tmp_path):
    cycles = {
        "218_1b1_Al_sc_Meditron": "0.036\t0.579\t0\t0\n0.579\t2.45\t1\t1\n",
        "218_1b1_Pl_sc_Meditron": "0\t1\t0\t0\n",
        "226_1b1_Pl_sc_LittC2SE": "0.5\t1.5\t1\t0\r\n1.5\t3\t0\t1\r\n",
    }
    files = {f"db/{name}.txt": text for name, text in cycles.items()} | {f"db/{name}.wav": "" for name in cycles}
    split = "218_1b1_Al_sc_Meditron\ttest\n218_1b1_Pl_sc_Meditron\ttrain\n226_1b1_Pl_sc_Meditron\ttrain\n"
    people = "\n218\t0.75\tM\tNA\t9\t70\n226\tNA\tNA\tNA\tNA\tNA\n"
    files |= {"ICBHI_challenge_train_test.txt": split, "ICBHI_Challenge_demographic_information.txt": people}
    write(tmp_path / "icbhi", files)
    return tmp_path / "icbhi"


def test_icbhi_keeps_the_misnamed_recording_and_drops_a_tested_patient_from_training(icbhi):
    assert lines("icbhi", icbhi) == [
        "file,label,group,split,start,end,device,age,sex",
        "db/218_1b1_Al_sc_Meditron.wav,normal,218,test,0.036,0.579,Meditron,0.75,M",
        "db/218_1b1_Al_sc_Meditron.wav,both,218,test,0.579,2.45,Meditron,0.75,M",
        "db/226_1b1_Pl_sc_LittC2SE.wav,crackle,226,train,0.5,1.5,LittC2SE,,",
        "db/226_1b1_Pl_sc_LittC2SE.wav,wheeze,226,train,1.5,3.0,LittC2SE,,",
    ]


def test_the_command_never_overwrites_and_can_write_elsewhere(icbhi, tmp_path):
    (icbhi / "manifest.csv").write_text("mine")
    command = ["prepare", "icbhi", "--data", str(tmp_path)]
    assert "--overwrite" in str(CliRunner().invoke(app, command).exception)
    result = CliRunner().invoke(app, [*command, "--out", str(tmp_path / "new/lung.csv")])
    assert "2 train and 2 test rows" in result.stdout and "tested on: 218." in result.stdout
    assert read_manifest(tmp_path / "new/lung.csv").rows["file"][2] == "../icbhi/db/218_1b1_Al_sc_Meditron.wav"
    assert (icbhi / "manifest.csv").read_text() == "mine"


def test_sprsound_groups_its_events_and_tests_on_other_children_only(tmp_path):
    def record(notes, sounds, name, quality, *kinds):
        events = [{"start": f"{at}500", "end": f"{at + 1}250", "type": kind} for at, kind in enumerate(kinds, 1)]
        text = json.dumps({"record_annotation": quality, "event_annotation": events[::-1]})
        write(tmp_path, {f"{notes}/{name}.json": text, f"{sounds}/{name}.wav": ""})

    train = "BioCAS2022/train2022_json", "BioCAS2022/train2022_wav"
    record(*train, "1_3.4_1_p2_10", "CAS & DAS", "Rhonchi", "Stridor", "Fine Crackle", "Wheeze+Crackle")
    record(*train, "1_3.4_1_p3_11", "Poor Quality", "Normal")
    record(*train, "2_0.5_0_p1_12", "Normal", "Normal")
    record("BioCAS2022/test2022_json/intra_test_json", "BioCAS2022/test2022_wav", "2_0.5_0_p4_13", "Normal", "Normal")
    record("BioCAS2022/test2022_json/inter_test_json", "BioCAS2022/test2022_wav", "3_0.5_0_p4_15", "Normal", "Normal")
    record("BioCAS2023/test2023_json", "BioCAS2023/test2023_wav", "1_4.4_1_p1_14", "Normal", "Normal")
    assert lines("sprsound", tmp_path) == [
        "file,label,group,split,start,end,age,sex",
        "BioCAS2022/train2022_wav/1_3.4_1_p2_10.wav,wheeze,1,train,1.5,2.25,3.4,F",
        "BioCAS2022/train2022_wav/1_3.4_1_p2_10.wav,wheeze,1,train,2.5,3.25,3.4,F",
        "BioCAS2022/train2022_wav/1_3.4_1_p2_10.wav,crackle,1,train,3.5,4.25,3.4,F",
        "BioCAS2022/train2022_wav/1_3.4_1_p2_10.wav,both,1,train,4.5,5.25,3.4,F",
        "BioCAS2022/train2022_wav/2_0.5_0_p1_12.wav,normal,2,train,1.5,2.25,0.5,M",
        "BioCAS2022/test2022_wav/3_0.5_0_p4_15.wav,normal,3,test,1.5,2.25,0.5,M",
    ]


def test_mitdb_is_written_as_its_recipe_reads_it(tmp_path):
    folder = tmp_path / "mitdb"
    for record in (*mitdb.DS1, *mitdb.DS2, 201):
        write(folder, {f"{record}.hea": f"{record} 0 360\n"})
        wfdb.wrann(str(record), "atr", np.array([360, 720, 1080]), ["N", "A", "V"], write_dir=str(folder))
    assert lines("mitdb", folder)[:2] == ["file,label,group,split,start,end", "101.hea,N,101,train,0.0,"]
    rows = read_manifest(folder).rows.reset_index(drop=True)
    pd.testing.assert_frame_equal(rows, mitdb.manifest(tmp_path).rows)
    assert rows["label"].tolist() == ["N", "S", "V"] * 43 and "201" not in set(rows["group"])


@pytest.mark.parametrize(("suffix", "separator", "form"), [("tsv", "\t", "%g"), ("txt", "  ", "%.7e")])
def test_ucr_trains_on_the_larger_file(tmp_path, suffix, separator, form):
    beats = np.random.default_rng(0).normal(size=(5, 140)).round(4)
    (tmp_path / "ucr/ECG5000").mkdir(parents=True)
    for name, rows in zip(("TEST", "TRAIN"), np.split(np.c_[[1, 2, 5, 1, 3], beats], [3]), strict=True):
        np.savetxt(tmp_path / f"ucr/ECG5000/ECG5000_{name}.{suffix}", rows, form, separator)
    lines("ucr", tmp_path / "ucr")
    for manifest in (read_manifest(tmp_path / "ucr"), ucr.manifest(tmp_path)):
        assert manifest.rows["label"].tolist() == list("12513")
        assert manifest.rows["split"].tolist() == ["train"] * 3 + ["test"] * 2
        np.testing.assert_allclose(manifest.others, beats, atol=1e-6)


@pytest.mark.parametrize("name", SETS)
def test_a_folder_without_the_set_says_how_to_get_it(tmp_path, name):
    with pytest.raises(InputError, match="uqcore data get"):
        prepare(SETS[name], tmp_path, tmp_path)
