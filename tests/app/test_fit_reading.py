"""A file as people save it gives the clean file's answer, or says what is in the way."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose


@pytest.fixture
def sales(rng):
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(90)[:24], "D"),
            "price": rng.uniform(-900, 4000, 24).round(2),
            "shop": ["North", "South", "West"] * 8,
        }
    )
    return frame.assign(y=(frame.price / 50 + rng.normal(0, 5, 24)).round(1))


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def priced(frame, spell, **options):
    return text(frame.assign(price=frame.price.map(spell)), **options)


SAVED = {
    "tabs": lambda f: text(f, sep="\t"),
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "byte-order mark and CRLF": lambda f: "\ufeff" + text(f, lineterminator="\r\n"),
    "empty rows": lambda f: "\n" + text(f).replace("\n", "\n\n,,,\n  \n", 3),
    "title": lambda f: "Sales, first quarter\n\n" + text(f),
    "padded title": lambda f: "Sales;;;\n;;;\n" + text(f, sep=";"),
    "spaces": lambda f: text(f).replace(",", " , "),
    "trailing commas": lambda f: text(f).replace("\n", ",\n"),
    "letter case": lambda f: text(f).replace("North", "NORTH", 1).replace("West", "west ", 2),
    "index column": lambda f: f.to_csv(),
    "thousands": lambda f: priced(f, "{:,.2f}".format),
    "currency": lambda f: priced(f, "${:,.2f}".format),
    "continental thousands": lambda f: priced(
        f, lambda v: f"{v:,.2f}".translate({44: ".", 46: ","}), sep=";", decimal=","
    ),
    "brackets": lambda f: priced(f, lambda v: f"({-v})" if v < 0 else v),
    "true minus": lambda f: priced(f, lambda v: str(v).replace("-", "−")),
    "day first": lambda f: text(f, date_format="%d.%m.%Y"),
    "month first": lambda f: text(f, date_format="%m/%d/%y"),
    "month in words": lambda f: text(f, date_format="%d %b %Y"),
    "compact dates": lambda f: text(f, date_format="%Y%m%d"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_answer(fit, sales, way):
    clean = fit.table("regression", sales, "--target", "y")
    assert list(clean.index[:5]) == ["intercept", "day", "price", "shop[South]", "shop[West]"]
    pd.testing.assert_frame_equal(
        fit.table("regression", SAVED[way](sales), "--target", "Y"), clean
    )


def test_excel_and_parquet_give_the_clean_answer(fit, sales):
    with pd.ExcelWriter("sales.xlsx") as book:
        sales.to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["B1"] = "Sales"
    sales.to_parquet("sales.parquet")
    clean = fit.table("regression", sales, "--target", "y")
    for file in ("sales.xlsx", "sales.parquet"):
        pd.testing.assert_frame_equal(fit.table("regression", file, "--target", "y"), clean)


def test_a_stray_word_is_named_with_its_row_and_never_makes_categories(fit, sales):
    sales = sales.astype({"price": object})
    sales.loc[5, "price"] = "unknown"
    saved = "Title\n\n" + text(sales).replace("\n", "\n\n \n", 1)
    assert "'price' has 'unknown' in row 11" in fit.refusal("regression", saved, "--target", "y")
    found = fit("regression", saved, "--target", "y", "--missing", "unknown")
    assert found["rows"] == {"used": 23, "dropped": 1}
    assert "Dropped 1 of 24 rows for missing values: 1 in 'price'." in found["notes"]
    assert "day" in fit("regression", saved, "--target", "y", "--ignore", "price")["posterior"]


@pytest.mark.parametrize(
    ("saved", "cure", "mean"),
    [
        ("a;b\n1.100;1\n2.200;3\n3.300;2\n4.400;7\n5.500;4\n6.600;4\n", ["--decimal", ","], 3850),
        ("a;b\n1,100;1\n2,200;3\n3,300;2\n4,400;7\n5,500;4\n6,600;4\n", ["--decimal", ","], 3.85),
        ("1,1\n2,3\n3,2\n4,7\n5,4\n6,4\n", ["--header-row", "0"], 3.5),
        ("a,b,c\n1,1,\n2,3,\n3,2,\n4,7,\n5,4,\n6,4,\n21,21,Total\n", ["--last-row", "7"], 3.5),
        ("a,b\n1,1\n2,3\n3,2\n4,7\n5,4\n6,4\nSource: us\n", ["--last-row", "7"], 3.5),
    ],
)
def test_a_doubtful_file_names_the_option_that_settles_it(fit, saved, cure, mean):
    assert cure[0] in fit.refusal("gaussian", saved)
    assert_allclose(fit.table("gaussian", saved, *cure)["mean"].iloc[0], mean)


def test_doubtful_dates_and_encodings_are_asked_about(fit, sales):
    sales["day"] = pd.date_range("2020-01-01", periods=24, freq="MS")
    saved, y = text(sales, date_format="%d/%m/%Y"), ("--target", "y")
    assert "--date-order" in fit.refusal("regression", saved, *y)
    clean = fit.table("regression", sales, *y)
    assert fit.table("regression", saved, *y, "--date-order", "dmy").equals(clean)
    assert fit.table("regression", text(sales, date_format="%Y%m"), *y).equals(clean)
    sales.replace("West", "Wést").to_csv("old.csv", index=False, encoding="cp1252")
    assert "--encoding" in fit.refusal("regression", "old.csv", *y)
    assert "shop[Wést]" in fit("regression", "old.csv", *y, "--encoding", "cp1252")["posterior"]


def test_useless_columns_are_named_and_change_nothing(fit, sales):
    extra = {"ID": np.arange(24) * 7, "who": [f"p{k}" for k in range(24)], "one": 1, "void": None}
    cluttered = sales.assign(**extra, cents=100 * sales.price)
    found = fit("regression", cluttered, "--target", "y")
    reasons = {"ID": "identifier", "who": "identifier", "one": "constant", "void": "empty"}
    for name, reason in (reasons | {"cents": "duplicates 'price'"}).items():
        assert any(f"Left out {name!r}" in note and reason in note for note in found["notes"])
    assert_allclose(
        pd.DataFrame(found["posterior"]).T, fit.table("regression", sales, "--target=y")
    )


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("\n\n", "empty"),
        ("x,y\n", "no rows"),
        ("x,z\n1,2\n", "no column in data.csv called 'y'"),
        ("x,y\n1,a\n2,b\n", "must hold numbers"),
        ("x,y\n1,2\n2,inf\n", "'inf' in row 3"),
        ("x,y\n1 kg,2\n1 kg,3\n2 kg,4\n", "not a plain number"),
        ("x,y\n1,2\n2,3\n3,4,5\n", "row 4 has 3 cells"),
        ("x,y\n1,\n,2\n", "every row has a missing value"),
        ("x,y\n1,2\n2,2\n", "same value in every row"),
        ("x,y\n1,2\n2,3\n", "too few"),
        ("x,y\n1,2\n2,4\n3,6\n4,8\n5,10\n", "exactly"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(fit, saved, cause):
    assert cause in fit.refusal("regression", saved, "--target", "y")
    assert [file.name for file in fit.folder.iterdir()] == ["data.csv"]


@pytest.mark.parametrize(("mark", "given"), [("# ", []), ('say "', ["--header-row", "41"])])
def test_more_comments_than_rows_do_not_decide_the_layout(fit, sales, mark, given):
    comments = "".join(f"{mark}line {k}; see\tthe notes\n" for k in range(40))
    found = fit.table("regression", comments + text(sales), "--target", "y", *given)
    pd.testing.assert_frame_equal(found, fit.table("regression", sales, "--target", "y"))


@pytest.mark.parametrize("given", [[], ["--header-row", "1"]])
@pytest.mark.parametrize("columns", [["price", "y"], ["shop", "day", "y"]])
def test_a_header_that_lacks_a_name_is_refused_for_that(fit, sales, columns, given):
    saved = sales[columns].rename(index="r{}".format).to_csv(index_label=False)
    cause = f"has {len(columns)} names, but most rows have {len(columns) + 1} cells"
    assert cause in fit.refusal("regression", saved, "--target", "y", *given)


@pytest.mark.parametrize("slip", ["North.", "Nroth"])
def test_a_label_that_is_nearly_another_is_pointed_out(fit, sales, slip):
    by_shop = ("--target", "y", "--group", "shop")
    sales["y"] = np.arange(24) % 2
    assert not fit("proportion", sales, *by_shop)["notes"]
    note = fit("proportion", text(sales).replace("North", slip, 1), *by_shop)["notes"][0]
    assert f"{slip!r} is in 1 of the rows and looks like 'North'" in note


@pytest.mark.parametrize("shops", [["Smith, J", "Lee, K", "Wu, A"], ["Smith, J", "Lee", "Wu"]])
def test_a_quote_after_a_space_holds_its_separator(fit, sales, shops):
    sales["shop"] = shops * 8
    lines = [f'{row.price}, "{row.shop}", {row.y}\n' for row in sales.itertuples()]
    found = fit.table("regression", "price, shop, y\n" + "".join(lines), "--target", "y")
    clean = fit.table("regression", sales.drop(columns="day"), "--target", "y")
    pd.testing.assert_frame_equal(found, clean)


def test_a_name_beyond_the_terminals_encoding_is_printed(fit, sales, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", terminal)
    renamed = sales.rename(columns={"price": "Δt"})
    assert fit.run("regression", renamed, "--target=y", "--exact-only", "--no-report")[0] == 0
    assert b"\\u0394t" in terminal.buffer.getvalue()


def test_a_target_is_numbers_even_if_it_looks_like_months(fit, sales):
    sales["y"] = 200001 + np.arange(24) % 12
    found = fit.table("regression", sales[["y"]], "--target", "y")
    assert found["mean"]["intercept"] == pytest.approx(200006.5)


def test_a_thirteenth_month_is_not_taken_for_a_day(fit, sales):
    saved = text(sales.assign(day=["2024-13-01", *["2024-01-13"] * 23]))
    assert "not a date in the calendar" in fit.refusal("regression", saved, "--target", "y")
