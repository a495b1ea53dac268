import csv

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from sklearn.datasets import load_breast_cancer

from bclab._util.errors import InputError
from bclab.data import tables
from bclab.data.columns import as_labels
from bclab.data.own import load_path
from bclab.data.tables import read_table, write_table

CLEAN = "id,label,área,x\nZoë,B,1234.5,-1\nb,M,0.125,?\n"


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return load_path(tmp_path / "t.csv")

    return from_text


def is_clean(data):
    assert [(c.name, c.label) for c in data] == [("Zoë", "benign"), ("b", "malignant")]
    assert list(data.table) == ["área", "x"]
    np.testing.assert_array_equal(data.table, [[1234.5, -1], [0.125, np.nan]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(load, encoding):
    is_clean(load(CLEAN, encoding))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-", "−"),
        CLEAN.replace(",", " , ").replace("label", "DIAGNOSIS"),
        "sep=,\nOur study, 2024; final\n\n" + CLEAN.replace("\n", ",\n,,\n"),
        CLEAN + "Total,,1234.625,-1\n",
        ",Sample ID,Class,área,x,scanner_id,note\n0,Zoë,b,1234.5,-1,4,ok\n1,b,m,.125,,4,redo\n",
    ],
)
def test_forms_of_csv(load, text):
    is_clean(load(text))


def test_one_wide_character_does_not_change_the_encoding(load):
    assert load("id,label,x\n1,B,17.99\n2,M,−1.5\n").table["x"].tolist() == [17.99, -1.5]


def test_no_formula_starts_after_a_semicolon(tmp_path):
    write_table(pd.DataFrame({"id": ["a;=1+1", "a;'=1"]}), tmp_path / "t.csv")
    assert ";=" not in (tmp_path / "t.csv").read_text("utf-8")
    assert list(read_table(tmp_path / "t.csv").cells["id"]) == ["a;=1+1", "a;'=1"]


def test_workbook(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    rows = (
        ["Study"],
        [],
        ["ID", "Label ", "área", "x"],
        ["Zoë", "B", 1234.5, "-1"],
        ["b", "M", 0.125],
    )
    for row in rows:
        sheet.append([None, *row])
    book.save(tmp_path / "t.xlsx")
    is_clean(load_path(tmp_path / "t.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="each hold cases"):
        load_path(tmp_path / "t.xlsx")
    is_clean(data := load_path(tmp_path / "t.xlsx", ignore="sheet1copy"))
    assert "Not used, as asked: sheet Sheet1 Copy" in data.reading


ROWS = [["BM"[n % 2], n * n % 11 + 0.5] for n in range(12)]


@pytest.mark.parametrize(
    ("second", "stops"),
    [
        ([["label", "x"], *ROWS[:3]], True),
        ([["Befund", "Wert"], *ROWS], True),
        (ROWS, True),
        ([["image", "patient"], ["a.png", 1], ["b.png", 1]], True),
        ([["label", "x"], ["B", 4.1], ["M", 5.2]], False),
        ([["column", "meaning"], ["label", "B or M"], ["x", "the area"]], False),
    ],
)
def test_only_a_second_sheet_of_cases_stops_the_load(tmp_path, second, stops):
    book = Workbook()
    for sheet, rows in (book.active, [["label", "x"], *ROWS]), (book.create_sheet("b"), second):
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    if stops:
        with pytest.raises(InputError, match=r"each hold cases.*--ignore"):
            load_path(path)
    else:
        assert "Not used, no cases: sheet b" in load_path(path).reading
    assert len(load_path(path, ignore=["b"])) == 12


def test_merged_cells_hold_for_all_their_rows(tmp_path):
    sheet = (book := Workbook()).active
    for row in ["Our study"], ["patient", "label", "Shape"], [None, None, "x", "y"]:
        sheet.append(row)
    for area in "A1:D1", "A2:A3", "B2:B3", "C2:D2":
        sheet.merge_cells(area)
    for n in range(12):
        sheet.append([n // 3, "BM"[n // 6], n * n + 0.5, 1.5])
    for area in "A4:A6", "A7:A9", "A10:A12", "A13:A15", "B4:B9", "B10:B15":
        sheet.merge_cells(area)
    book.save(tmp_path / "t.xlsx")
    data = load_path(tmp_path / "t.xlsx")
    assert [(c.patient, c.label[0]) for c in data] == [
        (str(n // 3), "bm"[n // 6]) for n in range(12)
    ]
    assert list(data.table) == ["x", "y"]


@pytest.mark.parametrize("merged", [["patient"], ["label"], ["patient", "label"]])
def test_merged_cells_saved_as_csv_are_refused(load, merged):
    n = np.arange(30)
    rows = pd.DataFrame({"patient": n // 3, "label": n // 3 % 2, "x": n**0.5}).astype(str)
    rows.loc[n % 3 > 0, merged] = ""
    with pytest.raises(InputError, match=f"{merged[0]} is empty in 20 rows"):
        load(rows.to_csv(index=False))


def test_plus_and_minus_are_classes_but_a_lone_dash_is_a_blank(load):
    data = load("label,x\n+,1\n-,2\n−,4\n,5\n")
    assert (list(data.labels), data.classes) == (["+", "-", "-"], ("-", "+"))
    assert len(data.for_task("-,+").with_positive("+")) == 3
    assert list(load("label,x\nB,1\n-,2\nM,4\n").labels) == ["benign", "malignant"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("id,label,x\n", "no rows"),
        ("1,M,2.5\n2,B,3.5\n", "header row is missing"),
        ("id,x\n1,2\n", "no column named label"),
        ("class,target,x\nB,0,1\n", "class and target could each"),
        ("label,x,x\nB,1,2\n", "two columns are named 'x'"),
        ("label,x\nB,1,5\n", "row 2 has more cells"),
        ("label,x,y\nB,1,2\nM,1", "row 3: it has fewer cells"),
        ('label,x\n"B,1\nM,2\n', "row 2 has a quotation mark"),
        ('label,x\n"B,1\nM,2', "row 2 has a quotation mark"),
        ("label;x\nB;1,234\nM;2\n", "row 2, column x: '1,234'"),
        ("label;x\nB;1,5\nM;2.5\n", "row 2, column x: '1,5'"),
        ("label,x\nB,12 mm\nM,3 mm\n", "'12 mm'"),
        ("patient,label,x\n1.23457E+11,B,1\n", "rounded its ids"),
        ("label,x\nB,inf\nM,3\n", "'inf'"),
    ],
)
def test_what_is_doubtful_is_refused(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_limits(load, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 7)
    with pytest.raises(InputError, match="over the limit"):
        load(CLEAN)


def test_ids_patients_and_equal_rows_chain_into_groups(load):
    data = load("id,patient,label,x\n1,,B,1\n1.0,p,B,2\n2,P,B,3\n3,,M,3.0\n4,,M,5\n,,M,6\n,,M,7\n")
    assert list(data.groups) == ["1", "1", "1", "1", "4", "t #6", "t #7"]
    assert len({case.name for case in data}) == 7 and list(data.table) == ["x"]


def test_letters_are_spelt_out_only_where_they_are_plain():
    assert as_labels("BMN") == ["benign", "malignant", "normal"]
    assert as_labels("YN") == ["y", "n"] and as_labels("MF") == ["m", "f"]


def test_text_stays_text_and_comes_back(tmp_path):
    risky = [
        "=1+1",
        "+A1",
        "-A1",
        "@SUM(1)",
        "007",
        "1-2",
        "1E5",
        "MARCH1",
        "TRUE",
        "'=a",
        "1" * 17,
    ]
    plain = ["benign", "842302", "benign/é (1).png", 'a,"b"', "001.png"]
    names = risky + plain
    floats = np.random.default_rng(0).normal(size=(len(names), 2)) * [1, 1e-30]
    frame = pd.DataFrame({"image": names, "=x": floats[:, 0], "y": np.float32(floats[:, 1])})
    path = tmp_path / "t.csv"
    write_table(frame, path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbfimage,'=x,y\r\n")
    written = [row[0] for row in csv.reader(path.read_text("utf-8").splitlines()[1:])]
    assert written == [f"'{name}" for name in risky] + plain
    np.testing.assert_allclose(pd.read_csv(path).iloc[:, 1:], frame.iloc[:, 1:], rtol=1e-12)
    assert list(read_table(path).cells["image"]) == names

    write_table(frame.assign(label="benign", group=names), path)
    data = load_path(path)
    assert list(data.groups) == names and (data.table.values == frame.values[:, 1:]).all()


def test_wisconsin_files(real, load):
    folder = real("samples") / "wisconsin"
    kaggle, truth = load_path(folder / "data.csv"), load_breast_cancer()
    np.testing.assert_allclose(kaggle.table, truth.data)
    assert list(kaggle.labels) == list(truth.target_names[truth.target])
    for name in "wdbc.data", "breast-cancer-wisconsin.data":
        with pytest.raises(InputError, match="header row is missing"):
            load_path(folder / name)
    old = load("id,a,b,c,d,e,f,g,h,i,label\n" + (folder / name).read_text("utf-8"))
    assert (old.table.shape, old.table.isna().sum().sum()) == ((699, 9), 16)
