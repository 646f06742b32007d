"""Files as people have them give the frame of the clean file, or a message."""

import gzip
import json
import os
import threading
import tracemalloc
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.backtest.inputs import text as text_module
from exporter.backtest.inputs.files import read_file
from exporter.backtest.request import Dialect
from exporter.errors import InputError
from exporter.series import labels_of

START = 1_710_460_800  # 2024-03-15 00:00 UTC
TIMES = [START, START + 60, START + 120]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(content, name="data.csv", step=None, **dialect):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(folder / name, Dialect(**dialect), step)

    return read


def series(file):
    values = [[None if np.isnan(value) else value for value in row] for row in file.frame.values.tolist()]
    return dict(zip(file.names.values(), values, strict=True))


def table(times, values=(1.5, 2.5, 3.5), separator=","):
    return "\n".join(f'"{a}"{separator}"{b}"' for a, b in [("time", "a"), *zip(times, values, strict=True)])


def dated(form, times=TIMES, zone=UTC):
    return [datetime.fromtimestamp(time, zone).strftime(form) for time in times]


TIME_FORMS = {
    "seconds": TIMES,
    "fractions": [f"{time}.000" for time in TIMES],
    "milliseconds": [time * 10**3 for time in TIMES],
    "microseconds": [time * 10**6 for time in TIMES],
    "nanoseconds": [time * 10**9 for time in TIMES],
    "exponents": [f"{time:.9E}" for time in TIMES],
    "serial numbers": [f"{time / 86400 + 25569:.8f}" for time in TIMES],
    "offsets": dated("%Y-%m-%dT%H:%M:%S%z", zone=ZoneInfo("America/New_York")),
    "mixed": ["2024-03-15T01:00:00+01:00", "2024-03-15 00:01", START + 120],
    "javascript": dated("%a %b %d %Y %H:%M:%S GMT%z (Central European Time)", zone=ZoneInfo("Europe/Berlin")),
    "go": dated("%Y-%m-%d %H:%M:%S %z %Z", zone=ZoneInfo("Europe/Berlin")),
} | {
    form: dated(form)
    for form in [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d %H:%M:%S,000",
        "%Y/%m/%d %H:%M",
        "%d.%m.%Y %H:%M",
        "%d/%m/%y %H:%M",
        "%m/%d/%Y, %I:%M:%S %p",
        "%m/%d/%Y %I:%M:%S\u202f%p",
        "%d %b %Y %H:%M",
        "%B %d, %Y, %I:%M %p",
        "%d-%b-%y %H:%M",
        "%b %d, %Y @ %H:%M:%S.000",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
    ]
}


@pytest.mark.parametrize("form", TIME_FORMS)
def test_times(read, form):
    assert read(table(TIME_FORMS[form])).frame.times.tolist() == TIMES


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5 GiB", "512 MiB", "0 B"], [1.5 * 2**30, 2**29, 0]),
        (["45%", "4.5 %", "0"], [45, 4.5, 0]),
        (["250 ms", "1.2 s", "30 µs"], [0.25, 1.2, 0.00003]),
        (["2 mins", "1.5 hours", "7 ns"], [120, 5400, 7e-9]),
        (["950", "1.2 K", "3 Mil"], [950, 1200, 3e6]),
        (["950 req/s", "1.2K req/s", "0 req/s"], [950, 1200, 0]),
        (["1.1 kB/s", "2 MB/s", "3 B/s"], [1100, 2e6, 3]),
        (["21.5 °C", "−3 °C", "N/A"], [21.5, -3, None]),
        (["$1,200.50", "($3)", "-$4"], [1200.5, -3, -4]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1\u202f234,5", "1,5E+03", "#DIV/0!"], [1234.5, 1500, None]),
        (["TRUE", "false", "null"], [1, 0, None]),
        (["500000000000.125", "0.30000000000000004", "+Inf"], [500000000000.125, 0.30000000000000004, None]),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_formatted_values(read, cells, values, separator):
    assert series(read(table(TIMES, cells, separator))) == {"a": values}


CLEAN = {"a": [1.5, None, 3.0], "b": [4.0, 5.0, 6.0]}
LAYOUTS = {
    "grafana": '\ufeffsep=,\r\n"Time","a","b"\r\n{0},1.5,4\r\n{1},,5\r\n{2},3,6\r\n',
    "grafana, series as rows": "sep=;\nSeries;Time;Value\na;{0};1.5\na;{1};null\na;{2};3\nb;{0};4\nb;{1};5\nb;{2};6",
    "titles": "CPU, by host\nFrom,2024-03-15\nTo,2024-03-16\n\nwhen,a,b\n{0},1.5,4\n{1},,5\n{2},3,6\nTotal,4.5,15",
    "units": "time,a,b\n,%,bytes\n{0},1.5,4\n{1},,5\n{2},3,6",
    "data frame": ",timestamp,a,b\n0,{0},1.5,4\n1,{1},,5\n2,{2},3,6",
    "unnamed index": ",a,b\n{0},1.5,4\n{1},,5\n{2},3,6",
    "joined exports": "time,a,b\n{1},,5\n{2},3,6\ntime,a,b\n{0},1.5,4\n{1},,5",
    "a row for each cell": "time,a,b\n{0},1.5,\n{0},,4\n{1},,5\n{2},3,\n{2},,6",
    "remarks": "a, b, TIME, remark,\n1.5, 4, {0}, fine,\n,,,,\n, 5, {1}, ,\n# restarted\n3, 6, {2}, slow,\n",
    "date and time apart": "Date\tTime\ta\tb\n15.03.2024\t0:00\t1,5\t4\n15.03.2024\t0:01\t\t5\n15.03.2024\t0:02\t3\t6",
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("times", [TIMES, dated("%F %T")], ids=["unix", "iso"])
def test_layouts(read, layout, times):
    file = read(LAYOUTS[layout].format(*times))
    assert (series(file), file.frame.times.tolist()) == (CLEAN, TIMES)


INFLUX = ",result,table,_start,_stop,_time,_value,_field,host"
ANNOTATIONS = (
    "#group,false,false,true,true,false,false,true,true\n#datatype,string,long,dateTime:RFC3339\n#default,_result"
)


@pytest.mark.parametrize("annotated", [False, True])
def test_influxdbs_export(read, annotated):
    tables = []
    for number, (field, values) in enumerate({"user": [1, 2, 3], "idle": [4, 5, 6]}.items()):
        rows = zip(dated("%FT%TZ"), values, strict=True)
        lines = (
            f",,{number},2024-03-14T00:00:00Z,2024-03-16T00:00:00Z,{time},{value},{field},h" for time, value in rows
        )
        tables.append("\r\n".join([*[ANNOTATIONS] * annotated, *[INFLUX] * (annotated or not number), *lines, ""]))
    assert series(read("\r\n".join(tables))) == {'_value{_field="idle"}': [4, 5, 6], '_value{_field="user"}': [1, 2, 3]}


def test_what_promtool_prints(read):
    result = [{"metric": {"job": job}, "values": [[time, "1"] for time in TIMES]} for job in "ab"]
    assert series(read(json.dumps(result, indent=1), "out.json")) == {'{job="a"}': [1] * 3, '{job="b"}': [1] * 3}


def test_of_several_rows_a_second_the_first_holds(read):
    rows = (f"{name};{START + tick // 5};{tick}" for name in "ab" for tick in range(15))
    assert series(read("\n".join(["Series;Time;Value", *rows]))) == {"a": [0, 5, 10], "b": [0, 5, 10]}
    with pytest.raises(InputError, match="--label-column"):
        read("\n".join(["time,value", *(f"{time},{value}" for time in TIMES for value in (1, 2))]))


@pytest.mark.parametrize("received", [TIMES, [1000 * time + 250 for time in TIMES], dated("%F %T")])
def test_row_numbers_and_a_second_time_are_neither_series_nor_labels(read, received):
    rows = [(time, late, host) for time, late in zip(TIMES, received, strict=True) for host in "ab"]
    lines = (f"{number},{time},{late},{host},{number}" for number, (time, late, host) in enumerate(rows))
    assert series(read("\n".join(["id,timestamp,received,host,load", *lines]))) == {"a": [0, 2, 4], "b": [1, 3, 5]}


def test_flags_choose_columns(read):
    rows = (f"{time},{core},{core + 5},{'1 s' if core else 7}" for time in TIMES for core in (0, 1))
    content = "\n".join(["time,Core,load,muddled", *rows])
    assert series(read(content, columns=("LOAD",), label_columns=("core",))) == {"0": [5] * 3, "1": [6] * 3}
    with pytest.raises(InputError, match="--column: no column is named 'lode'"):
        read(content, columns=("lode",))


def test_a_no_break_space_splits_no_series(read):
    names = ["wéb 1", "we\u0301b\u00a01", "wéb\u202f1\u00a0"]
    rows = (f"{time},{host},1" for time, name in zip(TIMES, names, strict=True) for host in (name, "db"))
    assert series(read("\n".join(["time,host,load", *rows]))) == {"db": [1] * 3, "wéb 1": [1] * 3}


def test_a_file_without_a_header_loses_no_row(read):
    assert series(read(f"{START},1\n{START + 60},2")) == {"column 2": [1, 2]}


def test_large_values_are_not_taken_for_the_time(read):
    file = read("bytes,timestamp\n" + "\n".join(f"{time + 10**8},{time}" for time in TIMES))
    assert file.frame.times.tolist() == TIMES


def test_compression_and_encodings(read):
    assert series(read(gzip.compress(table(TIMES).encode()), "data.CSV.GZ")) == {"a": [1.5, 2.5, 3.5]}
    assert series(read(table(TIMES).encode("utf-16"), encoding="utf-16")) == {"a": [1.5, 2.5, 3.5]}


def test_names_become_labels_and_stay_distinct(read):
    file = read(f'time,x,x,x (2),"up{{job=""a\\""b"", pod=""c""}}"\n{START},1,2,3,4\n{START + 60},1,2,3,4')
    assert list(file.names.values()) == ["x", "x (3)", "x (2)", 'up{job="a\\"b", pod="c"}']
    assert labels_of(file.frame.keys[0]) == {"series": "x"}
    assert labels_of(file.frame.keys[3]) == {"__name__": "up", "job": 'a"b', "pod": "c"}


def test_hosts_with_their_own_timestamps_are_not_merged(read):
    rows = [f"{time - early},{host},{value}" for time in TIMES for host, early, value in (("x", 0, 1), ("y", 20, 2))]
    assert series(read("time,host,load\n" + "\n".join(rows))) == {"x": [1, 1, 1], "y": [2, 2, 2]}


@pytest.mark.parametrize("indent", [None, 2])
def test_a_saved_reply(read, indent):
    result = [
        {"metric": {"__name__": "up", "job": "a"}, "values": [[START, "1"], [START + 60, "NaN"], [START + 120, "3"]]},
        {"metric": {}, "values": [[START + 60, "5"]]},
    ]
    reply = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    file = read(json.dumps(reply, indent=indent), "reply.json")
    assert series(file) == {'up{job="a"}': [1, None, 3], "{}": [None, 5, None]}
    assert file.frame.present.tolist() == [[True, True, True], [False, True, False]]


@pytest.mark.parametrize("order", [1, -1])
def test_local_times_across_the_end_of_summer_time(read, order):
    times = list(range(1_729_980_000, 1_730_001_600, 1800))
    file = read(
        table(dated("%F %T", times, ZoneInfo("Europe/Berlin"))[::order], times[::order]), timezone="Europe/Berlin"
    )
    assert file.frame.times.tolist() == series(file)["a"] == times


@pytest.mark.parametrize(
    ("content", "flag", "dialect", "first_time", "first_value"),
    [
        (table(["03/04/2027 00:00", "03/04/2027 00:01"], [1, 2]), "--date-order", {"date_order": "dmy"}, 1806710400, 1),
        (table(["03/04/2027 00:00", "03/04/2027 00:01"], [1, 2]), "--date-order", {"date_order": "mdy"}, 1804118400, 1),
        (table(TIMES, ["1.234", "12", "2.345"], ";"), "--decimal", {"decimal": "comma"}, START, 1234),
        (table(TIMES, ["1,234", "12", "2,345"]), "--decimal", {"decimal": "comma"}, START, 1.234),
        (table(TIMES, ["1,234", "12", "2,345"]), "--decimal", {"decimal": "point"}, START, 1234),
        (
            f"x,y\n{START},{START + 9}\n{START + 60},{START + 69}",
            "--time-column",
            {"time_column": "Y"},
            START + 9,
            START,
        ),
        (f"time,é\n{START},1\n{START + 60},2".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, START, 1),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(read, content, flag, dialect, first_time, first_value):
    with pytest.raises(InputError, match=flag):
        read(content)
    frame = read(content, **dialect).frame
    assert (frame.times[0], frame.values[0, 0]) == (first_time, first_value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("time,a\n", "no rows"),
        ("a,b\n1,2\n3,4", "no column of times"),
        (table([START], [1]), "no series has two timestamps"),
        (table(TIMES, "xyz"), "no column holds numbers"),
        ("time\n1710460800\n1710460860", "no column holds numbers"),
        (table(TIMES, [1, "about 2", 3]), r"'about 2' \(line 3, column 'a'\) is not a number"),
        (table(TIMES, ["1,5", "2.5", "3,5"]), r"'2.5' \(line 3.* decimal comma"),
        (table(TIMES, ["$900M", "$1.2B", "$1.3B"]), "different units"),
        (table(TIMES, ["250", "300 ms", "1 s"]), "different units"),
        (table([START, "soon", START + 60]), "line 3: 'soon' is not a time"),
        (table([START, "", START + 60]), "line 3: '' is not a time"),
        (table(["2024-03-15", "2024-13-01", "2024-03-17"]), "line 3: '2024-13-01' is not a time"),
        (table(dated("%F %T IST")), "line 2: .* is not a time"),
        (table(["13/01/2024", "01/14/2024", "01/15/2024"]), "write all dates one way"),
        (table([1, START, START + 60]), "between 1970-01-01 00:00:01 and 2024-03-15 00:00 UTC"),
        (table([START, START + 1, START + 40_000_000]), "40,000,001 steps of 1s"),
        (table(["1.71046E+12"] * 3), "full precision"),
        (table(["2024-01-01", "2024-01-08", "2024-01-15"]), "longest step is 1d"),
        (f"time,a\n{START},1,5\n{START + 60},2,5", "line 2 has more cells"),
        ("time,a\n" + f"{START},1\n" * 200 + f"{START},1,5", "line 202 has more cells"),
        (f'time,a\n{START},1\n{START + 60},"2', "line 3 has a quote"),
        ('{"status": "error", "error": "bad query"}', "bad query"),
        ('{"status": "success", "data": {"resultType": "matrix", "result": [', "not a whole query_range reply"),
        ('{"status": "success", "data": {"resultType": "matrix", "result": []}}', "no samples"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_compressed_file_is_limited_by_its_content(read, monkeypatch):
    monkeypatch.setattr(text_module, "MOST_CHARACTERS", 1000)
    with pytest.raises(InputError, match="more than 1 GiB"):
        read(gzip.compress(b"0" * 1001), "large.csv.gz")
    with pytest.raises(InputError, match="cannot be read"):
        read(gzip.compress(b"0" * 100)[:-10], "cut.csv.gz")


@pytest.mark.parametrize(
    ("filling", "message"), [(b"0", "longer than 16 MiB"), (b"\n", "nearly all of them empty"), (b",\n", "nearly all")]
)
def test_a_small_compressed_file_is_refused_in_little_memory(read, filling, message):
    content = gzip.compress(b"time,a\n1710460800,1\n" + filling * 100_000_000, 1)
    tracemalloc.start()
    with pytest.raises(InputError, match=message):
        read(content, "large.csv.gz")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 80e6


@pytest.mark.parametrize("row", [1 << 17, (1 << 18) - 1, 1 << 18])
def test_a_surplus_cell_is_found_where_the_parser_begins_a_new_piece(read, row):
    rows = [f"{START + 60 * number},1" + ",5" * (number == row) for number in range(300_000)]
    with pytest.raises(InputError, match=f"line {row + 2} has more cells"):
        read("\n".join(["time,a", *rows]))


def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[table(TIMES)]).start()
    assert series(read_file(pipe, Dialect())) == {"a": [1.5, 2.5, 3.5]}


@settings(max_examples=80)
@given(
    rows=st.lists(st.tuples(st.floats(-1e15, 1e15), st.none() | st.integers(-999, 999)), min_size=3, max_size=12),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    form=st.sampled_from(["%F %T", "%FT%TZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"]),
    title=st.sampled_from(["", "Load\n\n", "Exported: 2024-03-15\n", "Date,2024-03-15\n"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    random=st.randoms(),
)
def test_every_spelling_gives_the_same_frame(read, rows, separator, mark, form, title, newline, random):
    rows = [(0.5, 1), *rows]  # which shows the decimal mark
    times = [START + 60 * step for step in range(len(rows))]
    body = [
        [time, repr(a).replace(".", mark), "" if b is None else b]
        for time, (a, b) in zip(dated(form, times), rows, strict=True)
    ]
    body += random.sample(body, 2)
    random.shuffle(body)
    order = random.sample(range(3), 3)
    lines = [separator.join(f'"{row[column]}"' for column in order) for row in [["Time", "a", "b"], *body]]
    file = read(title + newline.join(lines))
    assert file.frame.times.tolist() == times
    assert series(file) == {"a": [a for a, _ in rows], "b": [b for _, b in rows]}


_SCRAPS = [
    "time",
    "date",
    "a",
    ",",
    ",",
    ";",
    '"',
    "\n",
    "\n",
    " ",
    "1",
    ".",
    "-",
    "e9",
    "%",
    "\0",
    "{",
    "12:00",
    "inf",
]


@settings(max_examples=400)
@given(
    st.sampled_from(["", "time,a\n", f"time;a;b\n{START};1;2\n"]),
    st.lists(st.sampled_from([*_SCRAPS, str(START), f"\n{START + 60},", "2024-03-15", "03/04/27"]), max_size=20),
)
@pytest.mark.filterwarnings("error")
def test_any_text_gives_a_frame_or_a_message(read, head, scraps):
    try:
        frame = read(head + "".join(scraps)).frame
    except InputError:
        return
    assert frame.values.shape == (len(set(frame.keys)), len(frame.times))
