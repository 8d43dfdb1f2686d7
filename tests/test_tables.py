import datetime
import gzip

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from hesn_cli.config.data_file import DataFile
from hesn_cli.config.file_format import FileFormat
from hesn_cli.data import files, timing
from hesn_cli.data.findings import Findings
from hesn_cli.data.tables import dates, read_table
from hesn_cli.errors import InputError

NAN = np.nan
XY = {"x": [1.5, 2.5, -3.0], "y": [10.0, 20.25, 1234.5]}
UNNAMED = dict(zip(["u1", "u2"], XY.values(), strict=True))
U = np.random.default_rng(0).normal(size=(40, 3))


@pytest.fixture
def read(tmp_path):
    def run(content, name="data.csv", **form):
        path = tmp_path / name
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        run.findings = Findings()
        return read_table([path], FileFormat(**form), run.findings)

    return run


@pytest.fixture
def series(tmp_path):
    def run(content, **settings):
        (tmp_path / "data.csv").write_text(content)
        return files.read(DataFile(file=tmp_path / "data.csv", **settings))

    return run


def check(table, expected):
    table = table.drop(columns="index", errors="ignore")
    assert list(table) == list(expected)
    for name, values in expected.items():
        if table[name].dtype.kind == "f":
            assert_array_equal(table[name], values)
        elif dates.are_written(table[name], dates.STAMP):
            assert_array_equal(timing.local(dates.parse(table[name], None)), np.array(values, "datetime64[us]"))
        else:
            assert table[name].fillna("").tolist() == values


def lines(table):
    return table.index.get_level_values("line").tolist()


def workbook(**sheets):
    def write(path):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(path)

    return write


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1.5,10\n2.5,20.25\n-3,1234.5",
        "\ufeffx,y\r\n1.5,10\r\n2.5,20.25\r\n-3,1234.5\r\n,\r\n\r\n",
        "x|y\r1.5|10\r2.5|20.25\r-3|1234.5\r",
        "Run 3, by me\nRate,100\n\nx,y\n1.5,10\n2.5,20.25\n-3,1234.5\n",
        "x,y\n-,-\n1.5,10\n2.5,20.25\n-3,1234.5\nSource: a, b, and c\n",
        "x,y\nm,[kg]\n1.5,10\n# paused\n2.5,20.25\n\n-3,1234.5\n",
        "sep=;\nx;y;\n1,5;10;\n2,5;20,25;\n−3;1.234,5;\n",
        '"x", "y"\n"1,5", 10\n"2,5", "20,25"\n-3, "1 234,5"\n',
        'x,y\n1.5,1D1\n2.5,2.025e+1\n-3,"1,234.5"\n',
        ",x,y\n0,1.5,10\n1,2.5,20.25\n2,-3,1234.5\n",
        '"x" "y"\n"1" 1.5 10\n"2" 2.5 20.25\n"3" -3 1234.5\n',
        ",,,\n,x,,y\n,1.5,,10\n,2.5,,20.25\n,-3,,1234.5\n",
        "# made by numpy\n# x y\n1.5 10\n2.5 20.25\n-3 1234.5\n",
        "# x y\n1.5,10\n2.5,20.25\n-3,1234.5\n",
        "   x       y\n ---  ------\n 1,5      10\n 2,5   20,25\n  -3  1234,5\n",
        "x\ty\n1.5\t10\n2.5\t20.25\n-3\t1234.5\nTotal\t1264.75\n\nSource: a lab\n",
    ],
)
def test_dialects_give_the_clean_result(read, content):
    check(read(content), XY)


@pytest.mark.parametrize(
    ("content", "form", "expected"),
    [
        ("  1.5 ;  10\n  2.5 ;  20.25\n -3 ; 1234.5\n", {}, UNNAMED),
        ("A long title here\n1.5 10\n2.5 20.25\n-3 1234.5\n", {}, UNNAMED),
        ("x\n1,5\n2\n\n3,25\n\n", {}, {"x": [1.5, 2, NAN, 3.25]}),
        ("12/6/1984;11,76\n13/6/1984;5,36\n", {}, {"u1": ["1984-06-12", "1984-06-13"], "u2": [11.76, 5.36]}),
        ("1,5\n2,5\n", {"decimal": ","}, {"u1": [1.5, 2.5]}),
        ("1,5\n2,5\n", {"separator": ","}, {"u1": [1, 2], "u2": [5, 5]}),
        ("x;y\n1.234;1\n987;2\n", {"decimal": ","}, {"x": [1234, 987], "y": [1, 2]}),
        ("x;y\n1.234;0,5\n987;2\n", {}, {"x": [1234, 987], "y": [0.5, 2]}),
        ("400,500\n1,2\n3,4\n", {"header": 1}, {"400": [1, 3], "500": [2, 4]}),
        ("0,1,2\n.5,1,2\n3,4,5\n", {}, {"0": [0.5, 3], "1": [1, 4], "2": [2, 5]}),
        ("t,1,2\n0,1,2\n3,4,5\n", {}, {"t": [0, 3], "1": [1, 4], "2": [2, 5]}),
        ("x,x,x_2\n1,2,3\n", {}, {"x": [1], "x_3": [2], "x_2": [3]}),
        ("'=1+1,[red]x,$a$\n1,2,3\n", {}, {"=1+1": [1], "[red]x": [2], "$a$": [3]}),
        ('x,"a\nb"\n1,"p, q"\n2,\n3,#1\n', {}, {"x": [1, 2, 3], "a b": ["p, q", "", "#1"]}),
        ("x,y\n#N/A,null\ninf,N/A\nNA,NaN\n1,2\n", {}, {"x": [NAN, np.inf, NAN, 1], "y": [NAN, NAN, NAN, 2]}),
        ("x,y\n?,-999.0\n1,2\n", {"missing": ["?", -999]}, {"x": [NAN, 1], "y": [NAN, 2]}),
        ("x,y\n1,5\n2,6\n3,7\n4,8\n10,26\n", {"footer": 1}, {"x": [1, 2, 3, 4], "y": [5, 6, 7, 8]}),
        ('x,y\n12%,"$1,200.50"\n-3.5 %,-€4\n', {}, {"x": [12, -3.5], "y": [1200.5, -4]}),
        ("x;y\n1,5%;1.200,50 €\n", {}, {"x": [1.5], "y": [1200.5]}),
        ("x\n987.5\n1 234.5\n", {}, {"x": [987.5, 1234.5]}),
        ("x,y\n1,2\n; paused\n3,4\n", {"comment": ";"}, {"x": [1, 3], "y": [2, 4]}),
        ("Air temp  Wind\n1.5  2\n3.5  4\n", {}, {"Air temp": [1.5, 3.5], "Wind": [2, 4]}),
        ('x,y\n1.234,"0,5"\n987,2\n', {}, {"x": [1234, 987], "y": [0.5, 2]}),
        ("d,n\n2020-01-01 06:00:00,3\n", {}, {"d": ["2020-01-01T06:00"], "n": [3]}),
        ("1,100,200\n2,101,201\n", {}, {"u1": [1, 2], "u2": [100, 101], "u3": [200, 201]}),
        ("s,x\na;b,1.5\nMarket 1,2\n", {}, {"s": ["a;b", "Market 1"], "x": [1.5, 2]}),
        ("     x  y\n0  1.5  2\n1  2.5  4\n", {}, {"x": [1.5, 2.5], "y": [2, 4]}),
        ("x,1,2,3\ny,4,5,6\n", {"transpose": True}, {"x": [1, 2, 3], "y": [4, 5, 6]}),
        ("d,x\n2020-01-01,\n2020-01-02,1\n", {}, {"d": ["2020-01-01", "2020-01-02"], "x": [NAN, 1]}),
    ],
)
def test_values(read, content, form, expected):
    check(read(content, **form), expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2020-03-29T01:00+01:00", "2020-03-29T03:00+02:00"], ["2020-03-29T01:00", "2020-03-29T03:00"]),
        (["12/6/1984", "13/6/1984"], ["1984-06-12", "1984-06-13"]),
        (["6/12/84 12:30 AM", "6/13/84 1:30 PM"], ["1984-06-12T00:30", "1984-06-13T13:30"]),
        (["1/11/2020", "1/12/2020", "1/1/2021"], ["2020-11-01", "2020-12-01", "2021-01-01"]),
        (["01.02.2020", "02.02.2020"], ["2020-02-01", "2020-02-02"]),
        (["Jan 5, 2020", "February 6th, 2020"], ["2020-01-05", "2020-02-06"]),
        (["30-Jan-20", "31-Jan-20"], ["2020-01-30", "2020-01-31"]),
        (["1949-01", "1949-02"], ["1949-01-01", "1949-02-01"]),
        (["2020Q1", "2020Q2"], ["2020-01-01", "2020-04-01"]),
    ],
)
def test_dates(read, cells, expected):
    check(read("when;x\n" + "".join(f"{cell};1\n" for cell in cells)), {"when": expected, "x": [1] * len(cells)})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,1\n12x,2\n3,3\n", "line 3, column x: '12x' .*data.missing"),
        ("x,y\n?,?\n2,2\n3,3\n", r"line 2, column x: '\?' .*data.missing"),
        ("x,y\n1,2\n3,4\nERR,5\n", "line 4, column x: 'ERR'"),
        ("x\n1\n2\n?\n", r"line 4, column x: '\?'"),
        ('x,y\n"1,234",1\n"2,345",2\n', "line 2, column x: '1,234' .*data.decimal"),
        ("x;y\n987;1\n1.234;2\n", "line 3, column x: '1.234' .*data.decimal"),
        ("x;y\n1,5;1\n2.5;2\n3,5;3\n", "line 3, column x: '2.5' .*data.decimal"),
        ("d,y\n1/1/2020,1\n1/2/2020,2\n1/3/2020,3\n", "line 3, column d: '1/2/2020' .*data.date_format"),
        ("d,y\n2020-02-28,1\n2020-02-30,2\n", "line 3 .*2020-02-30.*data.date_format"),
    ],
)
def test_faults(series, content, message):
    with pytest.raises(InputError, match=message):
        series(content)


@pytest.mark.parametrize(
    ("content", "form", "expected"),
    [
        ("d,x\n010220,1\n020220,2\n", {"date_format": "%d%m%y"}, ["2020-02-01", "2020-02-02"]),
        ("d,x\n20200131,1\n20200201,2\n", {"date_format": "%Y%m%d"}, ["2020-01-31", "2020-02-01"]),
        ("1/2/2020,1\n1/3/2020,2\n", {"date_format": "%d/%m/%Y"}, ["2020-02-01", "2020-03-01"]),
        ("1/2/2020 6:00,1\n", {"date_format": "%d/%m/%Y"}, ["2020-02-01T06:00"]),
        ("Date;Time;x\n13/03/2004;18.00.00;2,6\n", {}, ["2004-03-13T18:00"]),
        ("Time,Date,x\n18:00,2004-03-13,2\n", {}, ["2004-03-13T18:00"]),
        ("day time x\n2020-01-01 06:00:00 1.5\n", {}, ["2020-01-01T06:00"]),
    ],
)
def test_dates_by_format_and_with_a_time_of_day(series, content, form, expected):
    assert_array_equal(series(content, **form).times.values, np.array(expected, "datetime64[us]"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "x,y\n\n", "no rows"),
        ("a.csv", "1,5\n2,5\n", "line 1: '1,5' .*data.decimal"),
        ("a.csv", "Counts from the lab\n1,5\n2,5\n", "line 2: '1,5' .*data.decimal"),
        ("a.csv", "t,x\n0,1,5\n1,2,7\n", "line 1 has 2 names.*data.separator"),
        ("a.csv", "x,y\n1,2\n3,4,5\n6,7\n8,9\n1,2\n", "line 3 has 3 cells"),
        ("a.txt", "1 2 3\n4 6\n7 8 9\n1 2 3\n", "line 2 has 2 cells"),
        ("a.csv", 'x,y\n1,"2\n3,4\n', "cannot be read.*EOF inside string"),
        ("a.csv", "°C\n1\n".encode("cp1252"), "0xb0.*data.encoding"),
        ("a.csv", "x\n1\n".encode("utf-16-le"), "data.encoding"),
        ("a.csv.gz", gzip.compress(b"x\n1\n2\n", mtime=0)[:-12], "cannot be read"),  # the bytes name the test
        ("a.xls", "junk", "Save the data as"),
        *[(f"a.{suffix}", "junk", "cannot be read") for suffix in ("xlsx", "npy", "npz", "mat", "h5")],
        ("a.npy", lambda path: np.save(path, np.ones((2, 2, 2, 2))), r"shape \(2, 2, 2, 2\)"),
        ("a.npy", lambda path: np.save(path, U * 1j), "complex"),
        ("a.npy", lambda path: np.save(path, np.array([{}, {}])), "Object arrays"),
        ("a.npz", lambda path: np.savez(path, a=U, b=U[:, 0]), r"data.part .*a \(40 x 3\), b \(40\)"),
        ("a.xlsx", workbook(a=[[1], [2]], b=[[3], [4]]), "data.part .*a, b"),
        ("a.xlsx", workbook(), "no rows"),
    ],
)
def test_errors(read, name, content, message):
    with pytest.raises(InputError, match=f"^{name}: .*{message}"):
        read(content, name)


def test_encoding_and_compression(read):
    check(read(gzip.compress("°C\n1\n".encode("utf-16")), "a.TXT.GZ", encoding="utf-16"), {"°C": [1]})
    with pytest.raises(InputError, match=r"data\.encoding"):
        read("x\n1\n", encoding="utf-9")


def test_lines_and_notes_past_the_head(read):
    table = read("x,y\n" + "1.5,2\n" * 1200 + "\n# pause\n2.5,oops\nTotal,2400\n")
    assert_array_equal(table.x, [1.5] * 1200 + [2.5])
    assert lines(table)[-2:] == [1201, 1204]
    assert read.findings.faults["y"].startswith("line 1204, column y: 'oops'")
    assert "line 1202" in read.findings.notes[0] and "line 1205" in read.findings.notes[1]
    assert len(read("x,y\n" + "1.5,2\n" * 1200 + "# a, b, c\n2.5,3\n")) == 1201
    with pytest.raises(InputError, match="line 1202 has 3 cells"):
        read("x,y\n" + "1.5,2\n" * 1200 + "2,5,3\n1.5,2\n")


def test_sheet(read):
    day = datetime.datetime(2020, 1, 2)
    rows = [["Title"], [], [None, "Date", "Time", "x", "y"]]
    rows += [[None, day, datetime.time(hour), x, str(y)] for hour, (x, y) in enumerate(zip(*XY.values(), strict=True))]
    table = read(workbook(notes=[["About"]], data=[*rows, [None, "Total", None, 1, 1264.75]]), "a.XLSX")
    check(table, {"Date": ["2020-01-02"] * 3, "Time": [f"0{hour}:00:00" for hour in range(3)], **XY})
    assert lines(table) == [4, 5, 6]
    check(read(workbook(a=[[1], [2]], b=[[3], [], [4]]), "a.xlsx", part="b"), {"u1": [3, NAN, 4]})


def hdf5(matlab=False, **arrays):
    def write(path):
        with h5py.File(path, "w", userblock_size=512) as file:
            for name, array in arrays.items():
                file[name] = array
                file[name].attrs.update({"MATLAB_class": np.bytes_("double")} if matlab else {})

    return write


@pytest.mark.parametrize(
    ("name", "write", "form", "names"),
    [
        ("a.npy", lambda path: np.save(path, U), {}, "u1 u2 u3"),
        ("a.npy", lambda path: np.save(path, U.T), {"transpose": True}, "u1 u2 u3"),
        ("a.npy", lambda path: np.save(path, np.rec.fromarrays(U.T, names="x,y,z")), {}, "x y z"),
        ("a.npz", lambda path: np.savez(path, x=U[:, 0], y=U[:, 1], z=U[:, 2], dt=0.1), {}, "x y z"),
        ("a.npz", lambda path: np.savez(path, a=U, b=-U), {"part": "a"}, "u1 u2 u3"),
        ("a.mat", lambda path: scipy.io.savemat(path, {"run": {"u": U, "dt": 0.1}, "by": "me"}), {}, "u1 u2 u3"),
        ("a.mat", hdf5(matlab=True, u=U.T, dt=[[0.1]]), {}, "u1 u2 u3"),
        ("a.h5", hdf5(u=U, names=["x", "y", "z"]), {}, "x y z"),
        ("a.h5", hdf5(**{"one/u": U, "two/u": -U}), {"part": "/one/u"}, "u1 u2 u3"),
    ],
)
def test_arrays(read, name, write, form, names):
    check(read(write, name, **form), dict(zip(names.split(), U.T, strict=True)))


def test_missing_code_in_single_precision(read):
    check(read(lambda path: np.save(path, np.float32([1, -99.9])), "a.npy", missing=[-99.9]), {"u1": [1, NAN]})


@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.dat", np.savetxt)])
def test_wide_files_are_transposed(read, name, save):
    wide = np.tile(U.T, 5)
    table = read(lambda path: save(path, wide), name)
    check(table, dict(zip(["u1", "u2", "u3"], wide, strict=True)))
    assert "data.transpose" in read.findings.notes[0]
    assert len(read(lambda path: save(path, wide), name, transpose=False).columns) == 200


def test_random_tables_in_random_dialects(read):
    rng = np.random.default_rng(1)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    for _ in range(150):
        separator, mark, length = pick(",", ";", "\t", "|", "  "), pick(".", ","), rng.integers(15, 40)
        values = rng.normal(size=(rng.integers(2, 5), length)) * 10.0 ** rng.integers(-8, 9)
        values[1:][rng.random(values[1:].shape) < 0.1] = NAN
        gap = pick("NA", "nan", "#N/A", "NA" if separator == "  " else "")
        columns = [[gap if v != v else repr(v).replace(".", mark) for v in column] for column in values.tolist()]
        expected = list(values)
        if pattern := pick(None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y"):
            days = np.datetime64("1999-12-20") + np.arange(length)
            columns.insert(0, [day.strftime(pattern) for day in days.tolist()])
            expected.insert(0, days.astype(str).tolist())
        stem = pick("u", "x")
        names = [f"{stem}{position + 1}" for position in range(len(columns))]
        rows = [names] * (stem == "x") + list(zip(*columns, strict=True))
        quote, padding = pick(True, False), pick("", " ")
        lines = pick([], ["Measured in the lab last May", ""], ["# a comment, of some six; or seven words"])
        for row in rows:
            cells = (f'"{cell}"' if quote or (separator[0] in cell) else cell for cell in row)
            lines.append((separator + padding).join(cells))
        ending = pick("\n", "\r\n", "\r")
        table = read(pick("", "\ufeff") + ending.join(lines) + ending * rng.integers(3))
        check(table, dict(zip(names, expected, strict=True)))


def written(values, digits=4):
    return "".join(",".join(f"{value:.{digits}f}" for value in row) + "\n" for row in values)


WAVES = 5 + np.sin(np.linspace(0, 4 * np.pi, 101)[:, None] * [1, 2, 3])


@pytest.mark.parametrize("header", ["0", "0,1"])
def test_one_or_two_numbers_that_pandas_writes_for_names_are_pointed_out(read, header):
    content = f"{header}\n{written(WAVES[1:, : len(header.split(','))])}"
    assert len(read(content)) == 101 and "data.header: 1" in read.findings.warnings[0]
    assert list(read(content, header=1)) == header.split(",")


@pytest.mark.parametrize(
    "values",
    [
        np.column_stack([0.1 * np.arange(9, 49) - 0.9, np.cos(0.1 * np.arange(40))]),
        WAVES - [4, 3, 2],
        np.cumsum(U[:, :1], axis=0) - U[0, 0],
        np.vstack([[0, 1], (3 * U[:, :2]).round()]),
        np.vstack([[1, 1, 1], 100 * U]),
        [1, 2, 3] * np.exp(-1.5 * np.arange(40))[:, None] + 0.01 * np.sin(np.arange(40))[:, None],
    ],
)
def test_an_initial_condition_in_whole_numbers_is_a_sample(read, values):
    table = read(lambda path: np.savetxt(path, values, "%g", ","), separator=",")
    assert table.columns[0] == "u1" and len(table) == len(values)


@pytest.mark.parametrize("header", ["10,20,30", "400,500,600"])
def test_other_numbers_may_be_names_or_a_sample(read, header):
    with pytest.raises(InputError, match=r"data\.header: 1\..*data\.header: 0"):
        read(f"{header}\n{written(WAVES)}")


@pytest.mark.parametrize("footer", ["(40 rows affected)\n", "© 2020 Lab,,\n", "Mean,1,2\nStd,3,4\n"])
def test_labelled_totals_and_remarks_are_left_out(read, footer):
    table = read(f"x,y,z\n{written(U)}{footer}")
    check(table, dict(zip("xyz", U.round(4).T, strict=True)))
    assert "footer" in read.findings.notes[0]


def test_unlabelled_totals_are_pointed_out_and_never_dropped(series, caplog):
    with_sums = written([*U, U.round(4).sum(0)])
    with pytest.raises(InputError, match=r"line 41 .*data\.footer: 1\..*data\.footer: 0"):
        series(with_sums)
    assert [len(series(with_sums, footer=footer).u) for footer in (0, 1)] == [41, 40]
    assert len(series(written([*U, U.round(4).mean(0)])).u) == 41 and "data.footer: 1" in caplog.text


@pytest.mark.parametrize(
    "values",
    [
        WAVES,
        WAVES[1:] - 5,
        np.ones((20, 3)),
        np.vstack([U, np.zeros((900, 3))]),
        np.array([[1], [3]] * 9 + [[2]]),
        np.array([[0], [0], [1]] * 4 + [[4], [0]]),
        np.tile(3 + np.sin(0.3 * np.arange(117)[:, None]), 4).round(2),
    ],
)
def test_a_last_sample_that_happens_to_be_the_average_is_kept(series, values):
    assert len(series(written(values)).u) == len(values)


def test_doubled_line_ends_are_no_gaps_in_a_single_column(read):
    check(read("x\r\r\n1\r\r\n2\r\r\n4\r\r\n"), {"x": [1, 2, 4]})


def test_a_sheet_is_named_in_any_letter_case(read):
    check(read(workbook(a=[[1], [2]], Data=[[3], [4]]), "a.xlsx", part="data"), {"u1": [3, 4]})
