"""Files laid out as public data is: each is read right, or stopped with the setting that reads it."""

import logging
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from hesn_cli.config.data_file import DataFile
from hesn_cli.data import files, timing
from hesn_cli.data.stamps import stamps
from hesn_cli.data.tables import labelled
from hesn_cli.errors import InputError
from hesn_cli.experiment.layout_hints import found_settings

ROWS = np.arange(240)
Y = (10 + np.sin(0.52 * ROWS)).round(3)
HOURS = pd.date_range("2024-01-01", periods=240, freq="h")
MONTHS = pd.date_range("1990-01-01", periods=240, freq="MS")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "hesn_cli")


def as_text(columns, **options):
    return pd.DataFrame(columns).to_csv(index=False, lineterminator="\n", **options)


def read(content, like=None, **settings):
    Path("d.csv").write_text(content if isinstance(content, str) else as_text(content))
    return files.read(DataFile(file="d.csv", **settings), like=like)


def assert_is_y(series, name="y"):
    assert series.names == (name,)
    assert_array_equal(series.u[:, 0], Y)


def test_a_clock_that_counts_down_is_turned_round():
    assert_is_y(read({"period": 2019 - ROWS, "y": Y[::-1]}))


def test_held_out_rows_decide_nothing_when_they_come_first():
    other = np.where(ROWS < 60, np.nan, Y)[::-1]  # measured in the newest rows, which are held out
    Path("d.csv").write_text(as_text({"date": HOURS[::-1], "y": Y[::-1], "other": other}))
    assert_is_y(files.read(DataFile(file="d.csv"), training_steps=100))


@pytest.mark.parametrize("name", ["unix", "stamp"])
def test_a_clock_after_a_row_number_is_time(name):
    series = read({"id": ROWS, name: 1_700_000_000 + 60 * ROWS, "y": Y})
    assert_is_y(series)
    assert series.dt == 60


def test_unnamed_years_and_months_are_not_forecast_in_silence(caplog):
    columns = {"year": MONTHS.year, "month": MONTHS.month, "decimal": (1990 + (ROWS + 0.5) / 12).round(3), "y": Y}
    content = as_text(columns, header=False, sep=";")
    with pytest.raises(InputError, match=r"data\.time: u3.*data\.columns"):
        read(content)
    assert_is_y(read(content, time="u3", columns="u4"), "u4")
    assert not caplog.text.count("Column u")
    read(content, time="u3")
    assert "Column u1 is constant over long stretches" in caplog.text and "Column u2 counts round" in caplog.text


def test_a_second_clock_is_left_out(caplog):
    assert_is_y(read({"date": MONTHS, "decimal": (1990 + ROWS / 12).round(3), "y": Y}))
    assert "decimal (changes evenly" in caplog.text


def test_time_that_restarts_names_both_remedies():
    with pytest.raises(InputError, match=r"runs backwards at line 122.*data\.recording.*data\.time"):
        read({"t": 0.1 * (ROWS % 120), "y": Y})


def test_clean_series_are_not_refused():
    noise = np.random.default_rng(0).normal(size=240)
    columns = {"trend": ROWS + 5 * noise, "switch": -10 * (ROWS // 30 % 2), "flat": -1, "count": ROWS, "y": Y}
    assert read(columns, covariates="count").names == ("trend", "switch", "flat", "y", "count")
    assert read(columns, columns=["count", "y"]).names == ("count", "y")
    assert read({"count": ROWS}).names == ("count",)


def test_a_clock_among_the_variables_is_never_passed_in_silence(caplog):
    with pytest.raises(InputError, match=r"data\.time: ramp.*data\.columns"):
        read({"y": Y, "ramp": 0.3 * ROWS})
    assert read({"y": Y, "ramp": 0.3 * ROWS}, time="ramp").dt == 0.3
    assert read({"y": Y, "ramp": 0.3 * ROWS}, columns=["y", "ramp"]).names == ("y", "ramp")
    read({"site": ROWS % 2, "period": ROWS // 2, "y": Y})
    assert "Column period runs one way" in caplog.text
    read({"date": HOURS, "h": HOURS.hour, "y": Y})
    assert "Column h counts round" in caplog.text


def test_a_variable_named_time_is_read_if_it_is_listed():
    columns = {"time": Y, "p": Y**2}
    with pytest.raises(InputError, match=r"list it in data\.columns"):
        read(columns)
    known = read(columns, columns=["time", "p"])
    assert known.names == ("time", "p") and known.times is None
    assert_array_equal(read(columns, like=known).u, known.u)


def test_times_of_day_are_seconds_and_pass_midnight():
    series = read({"clock": HOURS.strftime("%H:%M"), "y": Y})
    assert_array_equal(series.times.values, 3600 * ROWS)


@pytest.mark.parametrize(
    "top",
    ["# Please cite this\n#\n#   monthly\n", "# Made-up monthly record\n", "# from the lab\n", "Data of 1990\n"],
)
def test_prose_is_no_row_of_names(top):
    series = read(top + as_text({"a": Y, "b": -Y, "c": Y**2}, header=False, sep=" "))
    assert series.names == ("u1", "u2", "u3") and len(series.u) == 240


def test_format_codes_are_no_names():
    body = as_text({"source": "XX", "datetime": HOURS, "y": Y}, header=False, sep="\t")
    Path("d.txt").write_text(f"# a gauge\nsource\tdatetime\ty\n4s\t18d\t12n\n{body}")
    settings, series = found_settings(DataFile(file="d.txt"))
    assert settings == {"separator": "\t", "header": 2}
    assert_is_y(series)
    assert_is_y(files.read(DataFile(file="d.txt", **settings)))


def test_a_row_for_each_year_is_one_monthly_series():
    table = pd.DataFrame(np.where(ROWS < 235, Y, -99.99).reshape(20, 12), index=range(1990, 2010))
    unnamed = table.to_csv(header=False, sep=" ", lineterminator="\n")
    with pytest.raises(InputError, match=r"data\.months_across: true.*data\.months_across: false"):
        read(unnamed)
    assert len(read(unnamed, months_across=False).names) == 12
    named = table.set_axis(MONTHS[:12].strftime("%b"), axis=1).to_csv(index_label="Year", lineterminator="\n")
    for series in read(unnamed, months_across=True, missing=-99.99), read(named, missing=-99.99):
        assert_array_equal(series.u[:, 0], Y[:235])
        assert_array_equal(series.times.values, MONTHS[:235])


def test_a_code_far_outside_the_data_is_not_taken_for_data(caplog):
    columns = {"y": np.where(ROWS % 50 == 7, -200, Y)}
    with pytest.raises(InputError, match=r"line 9.*data\.missing: \[-200\].*data\.missing: \[\]"):
        read(columns)
    assert read(columns, missing=-200, fill="previous").filled.sum() == 5
    assert read(columns, missing=[]).u.min() == -200
    read({"rain": np.where(ROWS % 3, 0, Y)})
    assert "data.missing" not in caplog.text
    read({"y": np.where(ROWS > 230, -999, Y)})  # held-out rows cannot stop the training
    assert "data.missing: [-999]" in caplog.text


def test_a_long_hole_makes_two_recordings():
    dates = HOURS + pd.to_timedelta(np.where(ROWS < 100, 0, 250), "D")
    assert read({"date": dates, "y": Y}).breaks == (100,)


@pytest.mark.parametrize(("start", "step"), [("2024-10-26", "15min"), ("2024-10-26", "h"), ("2024-03-30", "15min")])
def test_a_change_of_the_clocks_is_read_in_order(start, step):
    local = pd.date_range(start, periods=240, freq=step, tz="Europe/Berlin").tz_localize(None)
    series = read({"date": local, "y": Y})
    assert_is_y(series)
    assert series.breaks == ()


def test_dates_that_repeat_are_never_passed_in_silence(caplog):
    Path("d.csv").write_text(as_text({"date": HOURS[ROWS // 2], "y": Y}))
    with pytest.raises(InputError, match=r"repeats at line 3.*data\.dt.*data\.recording"):
        found_settings(DataFile(file="d.csv"))
    assert_is_y(files.read(DataFile(file="d.csv", dt=1)))
    assert "uneven" in caplog.text


def test_hours_under_an_unknown_name_are_not_taken_for_recordings():
    Path("d.csv").write_text(as_text({"date": HOURS.date, "Stunde": HOURS.hour, "y": Y}))
    with pytest.raises(InputError, match=r"data\.recording: Stunde.*name the column hour"):
        found_settings(DataFile(file="d.csv"))


def test_irregular_time_needs_dt():
    columns = {"t": np.random.default_rng(0).uniform(0.1, 2, 240).cumsum(), "y": Y}
    with pytest.raises(InputError, match=r"uneven.*data\.dt"):
        read(columns)
    assert read(columns, dt=1).breaks == ()


def test_notes_beside_the_data_are_left_out(caplog):
    notes = ["Points,1.0e+03", "Step,2.0e-03", "Start,0.0", ",", "Channel,A1", "Unit,V"] + [","] * 234
    series = read("".join(f"{note},,{0.002 * row:.3f},{Y[row]},\n" for row, note in enumerate(notes)))
    assert_is_y(series, "u4")
    assert series.dt == 0.002 and "data.columns" in caplog.text


def test_a_column_that_is_mostly_unreadable_is_not_left_out_as_empty():
    with pytest.raises(InputError, match=r"column x: '\(10.0\)' is not a number"):
        read({"x": [f"({y})" if y < 10.3 else y for y in Y], "y": Y})


def test_blanks_under_a_title_may_separate_columns_or_thousands():
    content = "Counts\n" + "".join(f"{800 + row % 7} {600 + row % 11}\n" for row in ROWS)
    with pytest.raises(InputError, match=r"one number or two.*data\.separator: ';'.*data\.separator: ' '"):
        read(content)
    assert read(content, separator=" ").u[0].tolist() == [800, 600]
    assert read(content, separator=";").u[0].tolist() == [800_600]


@pytest.mark.parametrize("marked", [ROWS == 0, ROWS % 9 == 5, ROWS >= 0])
def test_samples_that_start_like_comments_are_not_dropped(marked):
    content = as_text({"tag": np.where(marked, "#a", "b"), "y": Y})
    with pytest.raises(InputError, match=r"data\.comment: false"):
        read(content)
    assert_is_y(read(content, comment=False))


def test_a_series_that_doubles_has_no_totals():
    assert read({"y": 2.0 ** ROWS[:40]}).u[-1] == 2.0**39


def test_structs_keep_their_names():
    signals = {name: {"time": 0.01 * ROWS, "signals": {"values": y}} for name, y in (("Angle", Y), ("Speed", -Y))}
    scipy.io.savemat("a.mat", signals)
    series = files.read(DataFile(file="a.mat"))
    assert (series.names, series.dt) == (("Angle/signals/values", "Speed/signals/values"), 0.01)


def test_a_scalar_dt_beside_the_arrays_is_the_step():
    scipy.io.savemat("a.mat", {"y": Y, "dt": 0.25})
    assert files.read(DataFile(file="a.mat")).dt == 0.25
    assert files.read(DataFile(file="a.mat", dt=2)).dt == 2


def test_a_vector_of_times_shows_which_axis_is_time():
    field = np.random.default_rng(0).normal(size=(100, 60))
    scipy.io.savemat("a.mat", {"x": np.arange(100), "uu": field, "tt": 0.4 * np.arange(60)})
    series = files.read(DataFile(file="a.mat", part="uu"))
    assert series.dt == 0.4
    assert_array_equal(series.u, field.T)


def test_packed_hdf5_gives_physical_values_gaps_and_dates():
    with h5py.File("a.h5", "w") as file:
        file["temp"] = np.where(ROWS == 5, -32767, (1000 * (Y - 10)).round()).astype("int16")
        file["temp"].attrs.update(scale_factor=0.001, add_offset=10.0, _FillValue=np.int16(-32767))
        file["time"] = ROWS
        file["time"].attrs["units"] = "hours since 2024-01-01"
    series = files.read(DataFile(file="a.h5", fill="previous"))
    assert np.flatnonzero(series.filled).tolist() == [5]
    assert_allclose(series.u[6:, 0], Y[6:])
    assert_array_equal(series.times.values, HOURS)


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_a_netcdf_field_is_many_variables(engine):
    field = Y[:, None] * [[[1]], [[np.nan]]] * [1, 2]  # (lat, time, lon), with land at one latitude
    variables = {"sst": (("lat", "time", "lon"), field), "y": ("time", Y), "depth": ("lat", [1, 2])}
    xr.Dataset(variables, {"time": MONTHS, "lat": [-5.0, 5.0], "lon": [10.5, 11]}).to_netcdf("a.nc", engine=engine)
    series = files.read(DataFile(file="a.nc"))
    assert set(series.names) == {"sst[lat=-5 lon=10.5]", "sst[lat=-5 lon=11]", "y"}
    assert_array_equal(series.u[:, series.names.index("sst[lat=-5 lon=11]")], 2 * Y)
    assert_array_equal(series.times.values, MONTHS)
    assert_is_y(files.read(DataFile(file="a.nc", part="y")))


def test_a_climate_model_s_calendar_stays_numbers():
    time = ("time", 30 * ROWS, {"units": "days since 1850-01-01", "calendar": "360_day"})
    xr.Dataset({"y": ("time", Y)}, {"time": time}).to_netcdf("a.nc", engine="h5netcdf")
    assert files.read(DataFile(file="a.nc")).dt == 30


def test_parquet_keeps_its_index_and_its_zone():
    frame = pd.DataFrame({"y": pd.array(Y, "Float64"), "sky": "sun"}, HOURS.tz_localize("Asia/Tokyo").rename("when"))
    frame.to_parquet("a.parquet")
    series = files.read(DataFile(file="a.parquet"))
    assert_is_y(series)
    assert stamps(series, 239, 1) == ("when", ["2024-01-11 00:00:00+09:00"])


@pytest.mark.parametrize(("name", "extra"), [("a.nc", "netcdf"), ("a.parquet", "parquet")])
def test_an_absent_library_is_named_with_its_extra(monkeypatch, name, extra):
    monkeypatch.setattr(labelled, "find_spec", lambda module: None)
    Path(name).write_text("anything")
    with pytest.raises(InputError, match=rf"pip install 'hesn\[{extra}\]'"):
        files.read(DataFile(file=name))


@pytest.mark.parametrize(
    "calendar",
    [
        pd.date_range("2017-11-01", periods=264, freq=frequency, tz=zone)
        for frequency, zone in [
            ("SMS", None),
            ("BME", None),
            ("ME", None),
            ("QS", None),
            ("W", None),
            (pd.DateOffset(months=1), None),
            (pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu Fri"), None),
            ("B", "Asia/Tokyo"),
            ("h", "Europe/Berlin"),
            ("10min", None),
        ]
    ],
    ids=lambda calendar: calendar.freqstr,
)
def test_exports_continue_the_calendar(calendar):
    series = read({"date": calendar[:240], "y": Y})
    assert series.breaks == ()
    assert stamps(series, 229, 34) == ("date", calendar[230:].astype(str).tolist())


def test_local_days_stay_local_when_summer_time_ends():
    days = pd.date_range(end="2024-10-25", periods=240, tz="Europe/Berlin")
    assert stamps(read({"date": days, "y": Y}), 239, 3)[1] == ["2024-10-26", "2024-10-27", "2024-10-28"]
    hours = pd.date_range("2024-10-20", periods=240, freq="h", tz="Europe/Berlin")
    assert stamps(read({"date": hours, "y": Y}), -1, 240)[1] == hours.astype(str).tolist()


def test_an_unknown_calendar_gives_step_numbers():
    with_holidays = pd.bdate_range("2020-01-01", periods=243).delete([30, 100, 170])
    series = read({"date": with_holidays, "y": Y})
    assert stamps(series, 239, 3) == ("step", ["1", "2", "3"])
    assert stamps(series, 238, 2) == ("date", [str(with_holidays[-1].date()), "+1"])
    opening_hours = pd.date_range("2024-01-01 09:00", periods=240, freq="bh")
    assert stamps(read({"date": opening_hours, "y": Y}), 239, 1)[0] == "step"


def test_time_is_continued_within_a_recording():
    series = read({"run": ROWS // 120, "t": 5 + 0.5 * (ROWS % 120), "y": Y})
    assert stamps(series, [118, 120], 2) == ("t", ["64.5", "65", "5.5", "6"])
    assert stamps(read({"run": ROWS // 120, "y": Y}), [119, 120], 1) == ("time", ["120", "1"])


def test_new_data_must_have_the_model_s_step():
    known = read({"date": HOURS, "y": Y})
    timing.check_sampling(read({"date": 1_700_000_000 + 3600 * ROWS, "y": Y}, like=known), known, declared=False)
    for dates in 1_700_000_000 + 86_400 * ROWS, MONTHS:
        with pytest.raises(InputError, match="learnt one every 1:00:00"):
            timing.check_sampling(read({"date": dates, "y": Y}, like=known), known, declared=False)
