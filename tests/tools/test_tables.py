import csv
import io

import numpy as np
import pytest
from command_line import Shell

from hilbert.python.files import sheets

CLEAN = "id,flow,change\n1,947,-1.25\n2,994,2.5\n3,1041,0.125\n"
VALUES = [[947, -1.25], [994, 2.5], [1041, 0.125]]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    return Shell(tmp_path, monkeypatch)


@pytest.fixture(params=[2, 512], ids=["in batches", "whole"])
def any_length(request, monkeypatch):
    """In small batches, a short file is read as a long one is."""
    monkeypatch.setattr(sheets, "_ROWS_AT_ONCE", request.param)


SPELLINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 1).replace("\n", "\r\n", 1),
    "upper case": CLEAN.upper(),
    "title": "River study\n\n" + CLEAN,
    "padded title": "River study,,\n,,\n" + CLEAN,
    "title with the other separator": "Rivers, 1994, draft\n" + CLEAN.replace(",", ";"),
    "title that is a column's name": "flow\n" + CLEAN,
    "details above": "flow,cubic metres\nExported,2020-01-01\n" + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n2", "\n\n  \n,,\n2") + "\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "quoted": "\n".join(",".join(f'"{c}"' for c in line.split(",")) for line in CLEAN.split()),
    "line break in other text": CLEAN.replace("\n2,", '\n"two,\nlines",'),
    "hash in other text": CLEAN.replace("\n2,", "\n#2,"),
    "latin-1 in other text": CLEAN.replace("\n2,", "\nZürich,").encode("latin-1"),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_an_ordinary_file_gives_the_clean_result(shell, any_length, text):
    shell.write("t.csv", text)
    assert shell.value("same", "x=t.csv:flow,change") == VALUES


FAULTS = {
    "decimal comma": (CLEAN.replace(",", ";").replace("2.5", "2,5"), "line 3: column `change` holds `2,5`, with a dec"),
    "decimal commas throughout": ("flow;change\n1,5;2,5\n3,5;4,5\n", "decimal comma"),
    "decimal comma among commas": (CLEAN.replace("2.5", "2,5"), "line 3: 4 cells in a table of 3 columns"),
    "points for thousands": (CLEAN.replace("1041", "1.041"), "write 1041 or 1.0410"),
    "stray word": ("Title\n\n" + CLEAN.replace("994", "about 994"), "line 5: column `flow` holds `about 994`"),
    "code": (CLEAN.replace("994", "99_4"), "holds `99_4`"),
    "text column": ("flow,change\nhigh,1\nlow,2\n", "column of text"),
    "dates": ("flow,change\n2020-01-02,1\n", "a date"),
    "cut short": (CLEAN + "4,10", "line 5: 2 cells"),
    "one row short and one long": (CLEAN + "4,10\n5,1,2,3\n", "line 5: 2 cells"),
    "long last row": (CLEAN + "4,1,2,3\n", "line 5: 4 cells"),
    "two files joined": (CLEAN + CLEAN, "header is repeated"),
    "totals": (CLEAN + "Total,2982,1.375\n", "row of totals"),
    "open quote": (CLEAN.replace("\n2,", '\n"2,'), "line 3: a quotation mark"),
    "misspelt": (CLEAN.replace("change", "changes"), "did you mean changes?"),
    "twice": (CLEAN.replace("id", "flow"), "2 columns called `flow`"),
    "spaces": ("flow change\n1 2\n3 4\n", "--separator ' '"),
    "row numbers": ("flow,change\n1,5,6\n2,7,8\n", "give that column a heading"),
    "header only": ("flow,change\n", "no rows"),
    "empty": ("\n", "is empty"),
    "utf-16": (CLEAN.encode("utf-16"), "UTF-16"),
    "row that may be missing": ("flow,change\n1,2\n,\n3,4\n", "line 3 is empty"),
}


@pytest.mark.parametrize(("text", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_file_gets_its_cause_named(shell, any_length, text, cause):
    shell.write("t.csv", text)
    assert cause in shell.refusal("same", "x=t.csv:flow,change")


def test_missing_values_and_truth_values(shell, any_length):
    shell.write("t.csv", "k,v\n" + "".join(f"0,{v}\n" for v in ["", "NA", "n/a", "#N/A", "TRUE", "false", "-inf"]))
    assert shell.value("same", "x=t.csv:v") == ["NaN"] * 4 + [1, 0, "-Infinity"]


def test_a_single_column_keeps_its_missing_values_in_place(shell, any_length):
    shell.write("t.csv", 'v\n1\n""\n3\n""\n\n')
    assert shell.value("same", "x=t.csv:v") == [1, "NaN", 3, "NaN"]
    shell.write("t.csv", "v\n1\n\n3\n")
    assert "line 3 is empty" in shell.refusal("same", "x=t.csv:v")


def test_a_skipped_row_of_separators_is_mentioned(shell):
    shell.write("t.csv", "a,b\n1,2\n,\n3,4\n")
    assert "line 3" in shell.run("same", "x=t.csv:a").err


def test_a_long_file_may_have_line_breaks_in_every_row(shell):
    shell.write("t.csv", "a;note\n" + '1;"three\nshort\nlines"\n' * 400)
    assert shell.value("totals", "x=t.csv:a") == [400]


def test_a_long_file_with_quotes_and_gaps(shell):
    shell.write("t.csv", "a,note,b\n" + '0.1,"x, y",NA\n2,,3\n' * 400)
    assert shell.value("same", "x=t.csv:b,a") == [["NaN", 0.1], [3, 2]] * 400


def test_a_fault_far_down_loses_no_row(shell):
    shell.write("t.csv", "a,b\n" + "1,2\n" * 30_000 + "1,2.5\n")
    assert shell.value("totals", "x=t.csv:a,b") == [30_001, 60_002.5]
    shell.write("t.csv", "a,b\n" + "1,2\n" * 30_000 + "1,2,5\n")
    assert "line 30002" in shell.refusal("totals", "x=t.csv:a,b")


@pytest.mark.parametrize("name", ["*.csv", "[t].csv", "it's.csv", "a=3/t.csv", "12:30.csv", "t.csv.gz", "été 1.CSV"])
def test_a_file_name_is_only_a_name(shell, name):
    shell.write("t.csv", "a\n0\n")
    shell.write(name, "a\n1\n2\n")
    assert shell.value("same", f"x={name}:a") == [1, 2]


def test_a_column_name_is_only_a_name(shell):
    shell.write("t.csv", '"size, mm",*,it\'s; --,h:m,A,a\n1,2,3,4,5,6\n7,8,9,10,11,12\n')
    assert shell.value("same", "x=t.csv:size, mm") == [1, 7]
    assert shell.value("same", 'x=t.csv:a,"size, mm",*,it\'s; --,h:m,A')[0] == [6, 1, 2, 3, 4, 5]


def test_a_number_among_the_data_is_not_taken_for_a_name(shell):
    shell.write("t.csv", "a,b\n1,2\n3,4\n")
    assert "no column `1`" in shell.refusal("same", "x=t.csv:1")


@pytest.mark.parametrize("text", ["a,b\n1,2\n3,4\n", "1,2\n3,4\n", ",a,b\n0,1,2\n1,3,4\n", "T;\na;b\n1;2\n3;4\n"])
def test_a_whole_file_is_a_matrix(shell, text):
    shell.write("t.csv", text)
    assert shell.value("same", "x=t.csv") == [[1, 2], [3, 4]]


@pytest.mark.parametrize("text", ["0,1\n5,6\n", "flow\nabout 3\n4\n"])
def test_a_whole_file_with_an_uncertain_header_is_refused(shell, text):
    shell.write("t.csv", text)
    assert "which row" in shell.refusal("same", "x=t.csv")


def test_one_column_is_a_matrix_where_one_is_wanted(shell):
    shell.write("t.csv", CLEAN)
    assert shell.value("totals", "x=t.csv:id") == [6]
    assert shell.value("same", "x=t.csv:id,") == [[1], [2], [3]]


def test_the_separator_can_be_given(shell):
    shell.write("t.txt", "a  b\n1  2\n3 4\n")
    assert shell.value("same", "x=t.txt:b", "--separator", " ") == [2, 4]


@pytest.mark.parametrize("seed", range(8))
def test_any_written_table_reads_back_exactly(shell, any_length, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(random.integers(1, 30), 3)) * 10.0 ** random.integers(-200, 200, 3)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=",;\t|"[seed % 4], quoting=seed // 4)
    writer.writerows([["note", "a", "b", "c"], *(['a "b", c; d', *row] for row in values.tolist())])
    shell.write("t.csv", text.getvalue())
    assert shell.value("same", "x=t.csv:a,b,c") == values.tolist()


def test_a_whole_file_as_a_record_may_have_other_columns_and_capitals(shell):
    shell.write("m.hb", "fn f(r) ↦ r.flow · r.change")
    shell.write("t.csv", "FLOW,Change,Remarks\n1,2,checked\n3,4,\n")
    assert shell.value("f", "r=t.csv") == [2, 12]
