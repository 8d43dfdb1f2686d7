"""Which columns of a file are time, and which are variables."""

import logging

import numpy as np
import pandas as pd
import pytest

from hesn_cli.config.data_file import DataFile
from hesn_cli.data import files
from hesn_cli.errors import InputError

ROWS = np.arange(200)
NOISE = np.random.default_rng(0).normal(size=200)
HOURS = pd.date_range("2020-01-30", periods=200, freq="h")
DAYS = pd.date_range("2020-09-30", periods=200)
WEEKS = pd.date_range("2019-01-07", periods=200, freq="7D")
MONTHS = pd.date_range("1990-01-01", periods=200, freq="MS")
QUARTERS = pd.date_range("1950-01-01", periods=200, freq="QS")


@pytest.fixture
def read(tmp_path):
    def run(columns, **options):
        pd.DataFrame(columns | {"x": NOISE}).to_csv(tmp_path / "d.csv", index=False)
        return files.read(DataFile(file=tmp_path / "d.csv", **options))

    return run


@pytest.mark.parametrize(
    "columns",
    [
        {"T": 20 + 0.1 * ROWS + 0.01 * NOISE},
        {"trend": 0.1 * ROWS + NOISE[::-1]},
        {"switch": ROWS // 100},
        {"flat": 0 * ROWS + 7},
        {"T": 20 + np.sqrt(ROWS)},
        {"T (°C)": 20 + 0.1 * ROWS},
        {"T [K]": 273 + ROWS},
        {"t": 0.5 * ROWS, "T": 20 + 0.1 * ROWS},
        {"T": 20 + 0.1 * ROWS, "date": HOURS},
        {"N": 1.01**ROWS},
    ],
)
def test_a_rising_measurement_is_a_variable(read, columns):
    assert read(columns).names == (*(name for name in columns if name not in ("t", "date")), "x")


@pytest.mark.parametrize(
    ("columns", "dt"),
    [
        ({"T": 7 + 0.02 * ROWS}, 0.02),
        ({"T": (7 + ROWS / 3).round(2)}, 1 / 3),
        ({"T": ROWS + 0.01 * NOISE * (ROWS > 0)}, 1),
        ({"T (s)": 7 + ROWS + 0.01 * NOISE}, 1),
        ({"time": 1_700_010_100 + 100 * ROWS}, 100),
        ({"time": 200_001 + ROWS}, 1),
        ({"time": 2019.01 + 0.01 * ROWS}, 0.01),
        ({"time": 2_458_484 + ROWS}, 1),
    ],
)
def test_a_clock_is_time(read, columns, dt):
    series = read(columns)
    assert series.names == ("x",) and series.times.values.dtype == float and series.dt == pytest.approx(dt, rel=1e-3)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"date": HOURS.strftime("%Y%m%d%H")}, HOURS),
        ({"date": HOURS.strftime("%Y%m%d%H%M%S")}, HOURS),
        ({"month": MONTHS.strftime("%Y%m")}, MONTHS),
        ({"Year": MONTHS.year, "Month": MONTHS.strftime("%B")}, MONTHS),
        ({"YYYY": HOURS.year, "MM": HOURS.month, "DD": HOURS.day, "HH": HOURS.hour}, HOURS),
        ({"YEAR": HOURS.year, "MO": HOURS.month, "DY": HOURS.day, "HR": HOURS.hour}, HOURS),
        ({"yr": MONTHS.year, "mon": MONTHS.month}, MONTHS),
        ({"year": QUARTERS.year, "quarter": QUARTERS.quarter}, QUARTERS),
        ({"YEAR": DAYS.year, "DOY": DAYS.day_of_year}, DAYS),
        ({"year": DAYS.year, "day": DAYS.day_of_year}, DAYS),
        ({"year": DAYS.year, "month": DAYS.month, "Day of year": DAYS.day_of_year}, DAYS),
        ({"Year": HOURS.year, "DoY": HOURS.day_of_year, "Hour": HOURS.hour}, HOURS),
        ({"year": WEEKS.strftime("%G"), "week": WEEKS.strftime("%V")}, WEEKS),
        ({"year": DAYS.strftime("%G"), "week": DAYS.strftime("%V"), "day": DAYS.strftime("%u")}, DAYS),
        ({"year": WEEKS.year, "week": WEEKS.strftime("%V"), "date": WEEKS}, WEEKS),
        ({"date": DAYS.strftime("%Y%j")}, DAYS),
        ({"Monat": MONTHS.strftime("%m.%Y")}, MONTHS),
        ({"Date": MONTHS.strftime("%Y.%m")}, MONTHS),
        ({"Date": HOURS.date, "hr": HOURS.hour}, HOURS),
        ({"Date": HOURS.date, "Hour": HOURS.hour}, HOURS),
        ({"Date": HOURS, "Year": HOURS.year, "Month": HOURS.month}, HOURS),
    ],
)
def test_dates_in_digits_and_in_parts(read, columns, expected):
    series = read(columns)
    assert series.names == ("x",)
    np.testing.assert_array_equal(series.times.values, expected)


def test_dates_that_are_not_understood_are_pointed_out(read, caplog):
    caplog.set_level(logging.INFO, "hesn_cli")
    columns = {"Date": HOURS.strftime("%d/%b/%Y:%H"), "share": "half"}
    assert read(columns).times is None
    assert "data.date_format" in caplog.text and "share (text such as 'half'" in caplog.text
    np.testing.assert_array_equal(read(columns, date_format="%d/%b/%Y:%H").times.values, HOURS)


def test_an_infinite_time_is_named(read):
    with pytest.raises(InputError, match="line 201 has no valid time"):
        read({"time": np.where(ROWS < 199, ROWS, np.inf)})


def test_an_impossible_month_is_named(read):
    with pytest.raises(InputError, match="line 7 has no valid time"):
        read({"year": MONTHS.year, "month": np.where(ROWS == 5, 13, MONTHS.month)})


def test_rainfall_in_mm_is_no_month(read):
    assert read({"yyyy": MONTHS.year, "month": MONTHS.month, "mm": ROWS % 7}).names == ("mm", "x")
    assert "mm" in read({"yyyy": 1800 + ROWS, "mm": 50 * abs(NOISE)}).names


def test_what_only_sounds_like_a_calendar_is_a_variable(read):
    assert read({"year": 1800 + ROWS, "doy": 100 + ROWS % 7}).names == ("doy", "x")  # the day of first bloom
    assert read({"year": MONTHS.year, "month": MONTHS.month, "HR": 60 + ROWS % 7, "dy": NOISE}).names[:2] == (
        "HR",
        "dy",
    )
    assert read({"year": 2000 + ROWS // 50, "day": 1 + 7 * ROWS}).dt == 7  # days since the start
