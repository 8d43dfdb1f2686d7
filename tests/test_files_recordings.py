"""Recordings, covariates and missing values in data files."""

import logging

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from hesn_cli.config.data_file import DataFile
from hesn_cli.data import files
from hesn_cli.errors import InputError
from hesn_cli.experiment.layout_hints import carried_over, found_settings

U = np.random.default_rng(0).normal(size=(200, 3))
XYZ = pd.DataFrame(U, columns=list("xyz"))
DAYS = pd.date_range("2020-01-01", periods=200)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "hesn_cli")


def saved(frame, name="d.csv", **settings):
    frame.to_csv(name, index=False)
    return DataFile(file=name, **settings)


def read(frame, **settings):
    return files.read(saved(frame, **settings))


def test_each_file_of_a_pattern_is_a_recording_in_natural_order(tmp_path):
    (folder := tmp_path / "runs [old]").mkdir()
    saved(XYZ[:50], folder / "run2.csv")
    saved(XYZ[50:][["z", "y", "x"]], folder / "run10.csv")
    series = files.read(DataFile(file=folder / "run*.csv"))
    assert (series.breaks, series.labels) == ((50,), ("run2.csv", "run10.csv"))
    assert_array_equal(series.u, U)
    backwards = files.read(DataFile(file=[folder / "run10.csv", folder / "run2.csv"]))
    assert backwards.breaks == (150,) and backwards.checksum != series.checksum


def test_a_file_name_wins_over_a_pattern():
    saved(XYZ[:50], "a1.csv")
    source = saved(XYZ, "a[1].csv")
    assert files.locate(source) == [source.file]
    assert files.read(source).checksum == files.checksum_of(source.file)
    with pytest.raises(InputError, match="matches no file"):
        files.locate(DataFile(file="b*.csv"))
    with pytest.raises(InputError, match=r"a1\.csv twice"):
        files.locate(DataFile(file=["a1.csv", "a*.csv"]))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (XYZ.assign(t=0.1 * XYZ.index).drop(columns="y"), r"b\.csv: has no column y"),
        (XYZ.assign(t=0.2 * XYZ.index), r"b\.csv has a row every 0\.2, but a\.csv has one every 0\.1"),
        (XYZ.assign(t=0.1 * XYZ.index, y=XYZ.y.mask(XYZ.index == 3)), r"line 5 \(b\.csv\), column y has no value"),
    ],
)
def test_files_must_agree(other, message):
    saved(XYZ.assign(t=0.1 * XYZ.index), "a.csv")
    saved(other, "b.csv")
    with pytest.raises(InputError, match=message):
        files.read(DataFile(file="*.csv"))


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_long_table_is_recordings(interleaved):
    frame = pd.DataFrame({"unique_id": np.repeat(["b", "a"], 100), "ds": np.tile(DAYS[:100], 2), "y": U[:, 0]})
    frame = frame.sort_values("ds", kind="stable") if interleaved else frame
    for settings in {}, {"dt": 1}:
        with pytest.raises(InputError, match=r"data\.recording: unique_id"):
            read(frame, **settings)
    settings, series = found_settings(saved(frame))
    assert (settings, series.breaks, series.labels) == ({"recording": "unique_id"}, (100,), ("b", "a"))
    assert_array_equal(series.u, U[:, :1])


def test_a_column_named_run_tells_recordings_apart():
    frame = XYZ.assign(run=XYZ.index // 50)
    series = read(frame)
    assert (series.names, series.breaks, series.labels) == (("x", "y", "z"), (50, 100, 150), ("0", "1", "2", "3"))
    assert read(frame, recording=False).breaks == ()


def test_a_parameter_may_both_tell_recordings_apart_and_be_a_covariate(caplog):
    frame = XYZ.assign(rho=28.5 + XYZ.index // 50)
    assert read(frame).breaks == () and "data.recording: rho" in caplog.text
    series = read(frame, recording="rho", covariates="rho")
    assert (series.inputs, series.covariates, series.labels[0]) == ([0, 1, 2], [3], "28.5")


def test_a_gap_or_a_dropped_row_ends_a_recording():
    frame = XYZ.assign(t=0.1 * XYZ.index)
    assert read(frame.drop(index=[60, 61])).breaks == (60,)
    assert read(frame.drop(index=[60, 61]), dt=0.1).breaks == ()
    assert read(frame.drop(index=range(60, 120)), dt=0.1).breaks == (60,)
    series = read(XYZ.assign(y=XYZ.y.mask(XYZ.index.isin([0, 60, 90]))), fill="drop")
    assert (series.breaks, series.labels) == ((59, 88), ("part 1", "part 2", "part 3"))


def test_holidays_among_working_days_are_no_gaps():
    frame = XYZ.mask(XYZ.index.to_series().isin([20, 21, 90]), axis=0).assign(date=pd.bdate_range(DAYS[0], periods=200))
    settings, series = found_settings(saved(frame))
    assert (settings, len(series.u), series.breaks) == ({"fill": "drop"}, 197, ())
    assert read(frame.dropna()).breaks == ()
    assert read(frame.dropna().drop(index=range(100, 130))).breaks == (97,)
    assert found_settings(saved(frame.assign(date=DAYS)))[0] == {"fill": "previous"}


def test_values_are_not_filled_from_another_recording():
    series = read(XYZ.assign(run=XYZ.index // 100, y=XYZ.y.mask(XYZ.index.isin([100, 150]))), fill="previous")
    assert_array_equal(series.u[:, 0], np.delete(U[:, 0], 100))
    assert series.u[149, 1] == U[149, 1] and np.argwhere(series.filled).tolist() == [[149, 1]]


def test_a_late_or_dead_column_costs_the_others_no_rows(caplog):
    series = read(XYZ.assign(y=XYZ.y[60:], z=XYZ.z[:120]), fill="previous")
    assert_array_equal(series.u[:, 0], U[:, 0])
    assert series.filled.sum(axis=0).tolist() == [0, 60, 80]
    assert read(XYZ.assign(z=XYZ.z[:30])).names == ("x", "y") and "z (mostly empty" in caplog.text
    assert read(XYZ.assign(z=XYZ.z[:30]), columns=["x", "z"], fill="previous").filled[:, 1].sum() == 170


def test_a_clock_is_not_forecast_in_place_of_a_sparse_column():
    assert read(XYZ[["x"]][:50].reindex(XYZ.index).assign(t=0.1 * XYZ.index), fill="previous").names == ("x",)


def test_covariates_are_neither_inputs_nor_targets():
    frame = XYZ.assign(sky=np.where(U[:, 0] > 0, "sun", "rain"))
    for columns in None, ["x", "y", "z"]:
        series = read(frame, columns=columns, covariates=["y", "sky"])
        assert series.names == ("x", "z", "y", "sky=rain", "sky=sun")
        assert (series.inputs, series.targets, series.covariates) == ([0, 1], [0, 1], [2, 3, 4])
    with pytest.raises(InputError, match="y cannot be a target and a covariate"):
        read(frame, targets="y", covariates="y")


def test_an_observer_does_not_read_its_targets():
    series = files.read(saved(XYZ, targets="y"), same_row=True)
    assert (series.names, series.inputs, series.targets) == (("x", "z", "y"), [0, 1], [2])


@pytest.mark.parametrize("fill", ["none", "previous", "drop"])
def test_the_last_rows_of_new_data_may_hold_only_covariates(fill):
    known = read(XYZ, covariates="x")
    series = files.read(saved(XYZ.assign(y=XYZ.y[:150], z=XYZ.z[:150]), fill=fill), like=known)
    assert_array_equal(series.u[:, 2], U[:, 0])
    assert series.breaks == () and series.filled.sum(axis=0).tolist() == [50, 50, 0]


def test_new_data_need_not_have_the_layout_or_the_recordings_of_the_old():
    XYZ.assign(site=XYZ.index // 100).to_csv("old.csv", sep=";", decimal=",", index=False)
    source = DataFile(file="old.csv", separator=";", decimal=",", recording="site")
    known = files.read(source)
    np.save("new.npy", U)
    for path in source.file, saved(XYZ).file, source.file.with_name("new.npy"):
        new = DataFile(**carried_over(source, path, known))
        assert not new.unused_keys()
        assert_array_equal(files.read(new, like=known).u, U)


def cell_array(*arrays):
    cells = np.empty(len(arrays), dtype=object)
    for index, array in enumerate(arrays):
        cells[index] = array
    return cells


def test_cells_and_parts_are_recordings():
    scipy.io.savemat("a.mat", {"fit": cell_array(U[:20].T, U[20:90].T), "test": cell_array(U[90:110], U[110:])})
    with pytest.raises(InputError, match=r"data\.part .*fit \(2 cells\)"):
        files.read(DataFile(file="a.mat"))
    series = files.read(DataFile(file="a.mat", part=["fit", "test"]))
    assert (series.breaks, series.labels) == ((20, 90, 110), ("fit 1", "fit 2", "test 1", "test 2"))
    assert_array_equal(series.u, U)


def test_cells_of_structs_keep_their_names():
    scipy.io.savemat("a.mat", {"runs": cell_array(*({"x": u[:, 0], "v": u[:, 1]} for u in (U[:80], U[80:])))})
    series = files.read(DataFile(file="a.mat"))
    assert (series.names, series.breaks) == (("x", "v"), (80,))


def test_cells_in_matlab_7_3():
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        cells = [file.create_dataset(f"#refs#/{name}", data=u.T) for name, u in (("a", U[:80]), ("b", U[80:]))]
        for cell in cells:
            cell.attrs["MATLAB_class"] = np.bytes_("double")
        file.create_dataset("Y", data=[[cell.ref] for cell in cells], dtype=h5py.ref_dtype)
        file["Y"].attrs["MATLAB_class"] = np.bytes_("cell")
    series = files.read(DataFile(file="a.mat"))
    assert series.breaks == (80,)
    assert_array_equal(series.u, U)


def test_three_dimensions_are_recordings_or_a_grid():
    np.save("a.npy", U.reshape(4, 50, 3))
    assert files.read(DataFile(file="a.npy")).breaks == (50, 100, 150)
    np.save("a.npy", U.reshape(100, 2, 3))
    assert_array_equal(files.read(DataFile(file="a.npy", grid=True)).u, U.reshape(100, 6))


@pytest.mark.parametrize(
    ("settings", "unused"),
    [
        ({"file": "a.csv", "part": "b", "grid": True, "header": 2}, {"part", "grid"}),
        ({"file": "a.npy", "part": "b", "separator": ";", "footer": 1}, {"part", "separator", "footer"}),
        ({"file": ["a.csv", "*.xlsx"], "part": "b", "encoding": "cp1252"}, set()),
        ({"file": "runs/*", "part": "b"}, set()),
        ({"dataset": "laser", "header": 1, "time": False, "date_format": "%Y"}, {"header", "date_format"}),
    ],
)
def test_settings_that_cannot_apply(settings, unused):
    assert DataFile(**settings).unused_keys().keys() == unused
