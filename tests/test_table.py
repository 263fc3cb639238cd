import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from uqcore.cases import limits
from uqcore.cases.table import numbers, read_table, write_table
from uqcore.records import InputError

CLEAN = {"file": ["a b.jpg", "é.jpg", "c.jpg"], "label": ["nv", "mel", "nv"], "size": [1.5, -2.25, 3.0]}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("text", [(), ("file", "label")])
@pytest.mark.parametrize(
    "content",
    [
        "file,label,size\na b.jpg,nv,1.5\né.jpg,mel,-2.25\nc.jpg,nv,3",
        "\ufefffile;label;size\r\na b.jpg;nv;1,5\r\né.jpg;mel;-2,25\r\nc.jpg;nv;3\r\n",
        "file\tlabel\tsize\ra b.jpg\tnv\t1,5\ré.jpg\tmel\t-2,25\rc.jpg\tnv\t3\r",
        'file,label,size\na b.jpg,nv,"1,5"\né.jpg,mel,"-2,25"\nc.jpg,nv,3\n',
        "Lesions of ward B\n\nfile,label,size\na b.jpg,nv,1.5\n\n,,\n  \né.jpg,mel,-2.25\nc.jpg,nv,3\n\n",
        "Lesions,,\nExported,2024-05-01,\n,,\nfile,label,size\na b.jpg,nv,1.5\né.jpg,mel,-2.25\nc.jpg,nv,3\n",
        "Lesions, ward B\nfile,label,size\na b.jpg,nv,1.5\né.jpg,mel,-2.25\nc.jpg,nv,3\n",
        "file,label,size\n,,(mm)\na b.jpg,nv,1.5\né.jpg,mel,-2.25\nc.jpg,nv,3\n",
        "sep=;\nfile;label;size\na b.jpg;nv;1.5\né.jpg;mel;-2.25\nc.jpg;nv;3\n",
        ' file , label , size \n"a b.jpg", "nv", 1.5\n é.jpg , mel , -2.25 \nc.jpg,nv,3\n',
        "file,label,size,\na b.jpg,nv,1.5,\né.jpg,mel,-2.25,\nc.jpg,nv,3,\n",
        "file,label,size\na b.jpg,nv,1.5,\né.jpg,mel,-2.25,\nc.jpg,nv,3,\n",
        ",file,label,size\n0,a b.jpg,nv,1.5\n1,é.jpg,mel,-2.25\n2,c.jpg,nv,3\n",
    ],
)
def test_a_table_reads_as_its_clean_twin(saved, content, text):
    assert read_table(saved(content), text=text).to_dict("list") == CLEAN


def test_other_containers(saved, tmp_path):
    frame = pd.DataFrame(CLEAN)
    frame.to_parquet(tmp_path / "t.parquet")
    book = openpyxl.Workbook()
    for row in [["Lesions"], [], list(CLEAN), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.create_sheet("Notes", 0).append(["Exported for the audit"])
    book.save(tmp_path / "t.xlsx")
    zipped = saved(gzip.compress(frame.to_csv(index=False, sep="\t").encode()), "t.tsv.gz")
    for path, first in [(tmp_path / "t.parquet", 1), (tmp_path / "t.xlsx", 4), (zipped, 2)]:
        assert read_table(path).to_dict("list") == CLEAN
        assert read_table(path).index[0] == first


def test_the_index_is_the_row_in_the_file(saved):
    assert read_table(saved("Title\n\na,b,c\n1,2,3\n\n \n# note\n4,5,6\n")).index.tolist() == [4, 8]


def test_text_columns_stay_as_typed(saved):
    frame = read_table(saved("Label,n\n007,1\nNA,NA\nNone,3\n,4\n 1 ,5\n"), text=["label"])
    assert frame["Label"].tolist() == ["007", "NA", "None", "", "1"]
    np.testing.assert_array_equal(frame["n"], [1, np.nan, 3, 4, 5])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1\t0.5\t-2\n2\t1e-3\t4\n", [[1, 0.5, -2], [2, 0.001, 4]]),
        ("  1.0   0.5  -2\n  2.0  0.25   4\n", [[1, 0.5, -2], [2, 0.25, 4]]),
        ("1,5 0,5 -2\n2,5 0,25 4\n", [[1.5, 0.5, -2], [2.5, 0.25, 4]]),
        ("1,5;0,5;-2\n", [[1.5, 0.5, -2]]),
        ("1.5, 0.5, -2", [[1.5, 0.5, -2]]),
        ("0.5\n-2\n", [[0.5], [-2]]),
        ("0,5\n-0,25\n1,125\n", [[0.5], [-0.25], [1.125]]),
        ("A beat\n\n1.5,0.5,-2\n", [[1.5, 0.5, -2]]),
    ],
)
def test_numbers_with_no_header(saved, content, expected):
    frame = read_table(saved(content))
    assert list(frame.columns) == list(range(len(expected[0])))
    assert numbers(frame, frame.columns).tolist() == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0,1,2\n0.5,1.5,2.5\n", {"0": [0.5], "1": [1.5], "2": [2.5]}),
        ("label,0,1\nnv,1.5,2.5\n", {"label": ["nv"], "0": [1.5], "1": [2.5]}),
        ("label,guess\n0,1\n1,1\n1,0\n", {"label": [0, 1, 1], "guess": [1, 1, 0]}),
        ("label,p\nnv,0.5\n0,0.25\n1,0.75\n", {"label": ["nv", "0", "1"], "p": [0.5, 0.25, 0.75]}),
        ("file\nmy image.jpg\nb.jpg\n", {"file": ["my image.jpg", "b.jpg"]}),
        ("file,note\na,x;y\nb,x;y\n", {"file": ["a", "b"], "note": ["x;y", "x;y"]}),
        ('file,note\na,"x\ny"\nb,5" wide\n', {"file": ["a", "b"], "note": ["x\ny", '5" wide']}),
        ("file,a,b,c\nx,,,\ny,,,\nz,1,2,3\n", None),
        ("n\tm\n995\t1\n1,011\t2\n", {"n": ["995", "1,011"], "m": [1, 2]}),
    ],
)
def test_layouts_that_could_be_misread(saved, content, expected):
    frame = read_table(saved(content))
    assert frame.to_dict("list") == expected if expected else frame["file"].tolist() == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "no rows"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3\n", "2 columns are named 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Row 3 has 2 cells"),
        ("a,b,c\n1,2\n4,5,6\n6,7,8\n", "Row 2 has 2 cells"),
        ("1,2,3\n4,5,6,7\n6,7,8\n", "Row 2 has 4 cells"),
        ("a,b\nx,1,5\ny,2,5\n", "Row 2 has 3 cells"),
        ("a,b,c\n1,2,3\n4,5", "cut short"),
        ("file,label\na.jpg,nv\nb.j", "cut short"),
        ('a,b\nx,"open\ny,z\n', "Row 2 opens a quote"),
        ("a,b\né,1\n".encode("cp1252"), "UTF-8"),
        ("a,b\nx,1\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_faults_are_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.csv.gz", "t.docx"])
def test_a_damaged_or_foreign_file(saved, name):
    with pytest.raises(InputError):
        read_table(saved(gzip.compress(b"a,b\n1,2\n" * 100)[:-12], name))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b\n1;2,5\n3;high\nx;4,5\n", "Row 3, column \"b\" holds 'high'"),
        ("a,b\n1,2\n,3\n", 'Row 3, column "a" is empty'),
        ("1,2,3\n4,inf,6\n", "Row 2, column 2 holds 'inf'"),
    ],
)
def test_numbers_names_the_first_bad_cell(saved, content, message):
    frame = read_table(saved(content))
    with pytest.raises(InputError, match=message):
        numbers(frame, frame.columns)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_round_trip_is_exact(tmp_path, name):
    notes = ["=SUM(A1)", "-1", "@x", "+y", "'=z", "it's", 'a, "b"', ""]
    frame = pd.DataFrame({"=note": notes, "x": np.random.default_rng(0).normal(size=8), "n": range(-4, 4)})
    write_table(frame, tmp_path / name)
    assert read_table(tmp_path / name).to_dict("list") == frame.to_dict("list")
    assert read_table(tmp_path / name, text=["=note"]).to_dict("list") == frame.to_dict("list")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_formulas_are_neutralised(tmp_path):
    write_table(pd.DataFrame({"=a": ["=SUM(A1)"], "b": [-1.5]}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "'=a,b\n'=SUM(A1),-1.5\n"
    with pytest.raises(InputError, match="parquet"):
        write_table(pd.DataFrame(CLEAN), tmp_path / "out.xlsx")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_UNZIPPED_BYTES", "MAX_ROWS", "MAX_CELLS"])
def test_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(InputError, match="limit"):
        read_table(saved(gzip.compress(b"a,b\n" + b"1.5,2\n" * 20), "t.csv.gz"))
