"""A workbook or a Parquet file has types, and they are trusted."""

import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

Y = ("--target", "y")


@pytest.fixture
def data(rng):
    x = 1 + rng.permutation(40) / 8
    return pd.DataFrame({"x": x, "g": np.repeat(list("abcd"), 10), "y": x + rng.normal(size=40)})


def workbook(frame, edit=None):
    frame.to_excel("data.xlsx", index=False)
    if edit:
        book = openpyxl.load_workbook("data.xlsx")
        edit(book.active)
        book.save("data.xlsx")
    return "data.xlsx"


def parquet(frame):
    frame.to_parquet("data.parquet")
    return "data.parquet"


def rewrite_sheet(old, new):
    with zipfile.ZipFile("data.xlsx") as book:
        parts = {name: book.read(name) for name in book.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet] = parts[sheet].replace(b"<v></v>", b"<v/>").replace(b"<v />", b"<v/>")
    assert old in parts[sheet]
    parts[sheet] = parts[sheet].replace(old, new)
    with zipfile.ZipFile("data.xlsx", "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)


def test_typed_numbers_are_not_read_again_as_text(fit, data):
    data["x"] = 1.125 + np.arange(40)
    clean, mixed = fit.table("regression", data[2:], *Y), data.astype({"x": object})
    mixed.loc[:2, "x"] = ["NA", "#DIV/0!", "3,125"]
    assert_frame_equal(fit.table("regression", workbook(mixed), *Y, "--decimal", ","), clean)
    exact = data[2:].assign(x=data.x[2:].map(Decimal))
    assert_frame_equal(fit.table("regression", parquet(exact), *Y, "--decimal", ","), clean)


def test_text_among_typed_numbers_that_may_hold_thousands_is_asked_about(fit, data):
    mixed = data.astype({"x": object})
    mixed.loc[0, "x"], data.loc[0, "x"] = "2.315", 2315
    assert "thousands or decimals" in fit.refusal("regression", workbook(mixed), *Y)
    found = fit.table("regression", "data.xlsx", *Y, "--decimal", ",")
    assert_frame_equal(found, fit.table("regression", data, *Y))


def test_day_numbers_and_a_damaged_sheet_are_pointed_out(fit, data):
    serial = data.assign(date=45000 + np.arange(40) ** 2)
    assert "day numbers" in fit("regression", workbook(serial), *Y)["notes"][0]
    rewrite_sheet(b"</sheetData>", b"")
    assert "data.xlsx: " in fit.refusal("regression", "data.xlsx", *Y)


@pytest.mark.parametrize("cell", ["soon", pd.Timestamp("2024-05-01"), True])
def test_a_cell_of_another_type_among_numbers_is_named(fit, data, cell):
    data = data.astype({"x": object})
    data.loc[5, "x"] = cell
    assert f"'x' has '{cell}' in row 7" in fit.refusal("regression", workbook(data), *Y)


def test_typed_dates_are_not_swapped_by_the_order_of_text_dates(fit, data):
    data["x"] = pd.date_range("2024-01-02", periods=40, freq="3D")
    clean, mixed = fit.table("regression", data, *Y), data.astype({"x": object})
    mixed.loc[0, "x"] = "02/01/2024"
    assert_frame_equal(fit.table("regression", workbook(mixed), *Y, "--date-order", "dmy"), clean)
    assert "--date-order" in fit.refusal("regression", "data.xlsx", *Y)


def test_typed_numbers_that_look_like_dates_stay_numbers(fit, data):
    data["x"] = 200001 + np.arange(40) % 9
    slope = np.polyfit(data.x, data.y, 1)[0]
    found = fit.table("regression", parquet(data), *Y, "--columns=x", "--reference-prior")
    assert_allclose(found["mean"]["x"], slope)


@pytest.mark.parametrize(("style", "stored"), [("0.0%", 0.01), ('0.0"%"', 1), ("0.0\\%", 1)])
def test_a_percentage_is_what_the_sheet_shows(fit, data, style, stored):
    def formatted(sheet):
        for cell in sheet["A"]:
            cell.number_format = style

    saved = fit.table("regression", data.assign(x=data.x.map("{}%".format)), *Y)
    book = workbook(data.assign(x=data.x * stored), formatted)
    assert_frame_equal(fit.table("regression", book, *Y), saved)


@pytest.mark.parametrize("kind", ["category", "str"])
def test_codes_that_are_not_typed_as_numbers_are_categories(fit, data, kind):
    data["g"] = np.repeat([1, 2, 7, 9], 10)
    clean = fit.table("regression", data, *Y, "--categorical", "g")
    assert list(clean.index[2:5]) == ["g[2]", "g[7]", "g[9]"]
    assert_frame_equal(fit.table("regression", parquet(data.astype({"g": kind})), *Y), clean)


@pytest.mark.parametrize("way", ["periods", "zoned", "zoned text"])
def test_months_are_the_time_axis(fit, data, way):
    months = pd.date_range("2020-01-01", periods=40, freq="MS", tz="Europe/Berlin")
    index = months.tz_localize(None).to_period("M") if way == "periods" else months
    series = data[["y"]].set_axis(index)
    saved = series.to_csv(index_label="when") if way == "zoned text" else parquet(series)
    notes = fit("kalman", saved, *Y, "--forecast=2")["notes"]
    assert notes[0].endswith("in steps of 1 month.")
    assert list(fit.written().time) == ["2023-05-01", "2023-06-01"]


@pytest.mark.parametrize("result", [b"<v/>", b"<v>0</v>"])
def test_formulas_without_results_are_named(fit, data, result):
    workbook(data.assign(z=[f"=A{row}^2" for row in range(2, 42)]))
    rewrite_sheet(b"<v/>", result)
    assert "'z' has a formula with no saved result" in fit.refusal("regression", "data.xlsx", *Y)
    ignored = fit.table("regression", "data.xlsx", *Y, "--ignore", "z")
    assert_frame_equal(ignored, fit.table("regression", data, *Y))


def test_a_formula_gives_its_saved_result(fit, data):
    mixed = data.astype({"x": object})
    mixed.loc[3, "x"] = "=1+1"
    workbook(mixed)
    rewrite_sheet(b"<v/>", b"<v>2</v>")
    data.loc[3, "x"] = 2
    assert_frame_equal(fit.table("regression", "data.xlsx", *Y), fit.table("regression", data, *Y))


def test_a_merged_label_belongs_to_each_of_its_rows(fit, data):
    def merge(sheet):
        for first in range(2, 42, 10):
            sheet.merge_cells(f"B{first}:B{first + 9}")
        for cell in sheet["A"]:
            cell.number_format = "0%"
        sheet.merge_cells("A2:A3")

    data.loc[1, "x"] = data.x[0]
    found = fit.table("regression", workbook(data, merge), *Y)
    assert_frame_equal(found, fit.table("regression", data.assign(x=100 * data.x), *Y))


def test_a_hidden_sheet_is_read_only_by_name(fit, data):
    def hide_one(sheet):
        hidden = sheet.parent.create_sheet("old", 0)
        for row in [("x", "y"), *zip(data.x[:9], data.y[:9], strict=True)]:
            hidden.append(row)
        hidden.sheet_state, sheet.parent.active = "hidden", 1

    assert fit("regression", workbook(data, hide_one), *Y)["rows"]["used"] == 40
    assert fit("regression", "data.xlsx", *Y, "--sheet", "old")["rows"]["used"] == 9
