"""A table as instruments and spreadsheets save it gives the result of a clean one."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import info, noise, read_png, refusal, result, run, samples, save

VALUES = noise((2, 40), float).round(4)
TIMES = np.arange(40) / 2000 - 0.005


def rows(pattern="{t:.4f},{a},{b}"):
    return "".join(
        pattern.format(i=i, t=t, ms=1000 * t, a=a, b=b) + "\n"
        for i, (t, a, b) in enumerate(zip(TIMES, *VALUES, strict=True))
    )


def table(text, name="in.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


HEADING = "time,CH1,CH2\n"
CLEAN = HEADING + rows()
NOTES = ["Record Length,40,,", "Sample Interval,5e-4,,", "Source,CH1,,"] + [",,,"] * 37
STAMPS = [
    str(np.datetime64("2024-02-29T23:59:59.995") + np.timedelta64(500 * i, "us")) for i in range(40)
]
LAYOUTS = {
    "clean": CLEAN,
    "no heading": rows(),
    "title": "Bench 3, run 17\n2024\n\nModel,MSO54\nRecord Length,40\n" + CLEAN,
    "date above": "2024-05-17\n\n" + rows(),
    "title alone": "Recorded at 12 ms\n" + rows(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": HEADING + rows('"{t:.4f}","{a}","{b}"').replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": "# Time (ms)   CH1 (V)  CH2 (V)\n" + rows("  {ms:8.1f} {a:9}  {b}"),
    "CRLF and a mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r").rstrip(),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": ",time,CH1,,CH2,\n" + rows(",{t:.4f},{a},,{b},"),
    "footer": CLEAN + "End of data\n\nMean,0.1,0.2\n",
    "units": '"Time [µs]","CH1, V","CH2\n(V)"\n' + rows("{ms:.1f}e3, {a}, {b}"),
    "index and time": "sample,time_ms,ch1,ch2\n" + rows("{i},{ms:.1f},{a},{b}"),
    "time last": "CH1,CH2,Time (ms)\n" + rows("{a},{b},{ms:.1f}"),
    "time twice": "TIME,CH1,,TIME,CH2\n" + rows("{t:.4f},{a},,{t:.4f},{b}"),
    "timestamps": "".join(f"{t}Z,{a},{b}\n" for t, a, b in zip(STAMPS, *VALUES, strict=True)),
    "clock": "".join(f"{t[11:]};{a};{b}\n" for t, a, b in zip(STAMPS, *VALUES, strict=True)),
    "Keysight": "x-axis,1,2\nsecond,Volt,Volt\n" + rows("{t:+.6E},{a:+.6E},{b:+.6E}"),
    "PicoScope": "Time,Channel A,Channel B\n(ms),(V),(V)\n\n" + rows("{ms:.8f},{a},{b}"),
    "Rigol": "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-5e-03,5e-04,\n"
    + rows("{i},{a},{b},"),
    "Tektronix": "".join(map(str.__add__, NOTES, rows("{t:.4f},{a},{b},").splitlines(True))),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    np.testing.assert_array_equal(samples(table(LAYOUTS[layout])), VALUES, strict=True)
    assert info("in.csv")["rate"] == 2000


@pytest.mark.parametrize(
    "text, expected",
    [
        (rows("{a},{b}"), VALUES),
        ("index,x,y\n" + rows("{i},{a},{b}"), VALUES),
        (rows("{a}"), VALUES[0]),
        ("Volt\n" + rows("{a}").replace(".", ","), VALUES[0]),
        ("x,y\n1,5\n3,25\n2,0\n", [[1, 3, 2], [5, 25, 0]]),
        ("0\n1\n2\n3\n", [0, 1, 2, 3]),
    ],
    ids=range(6),
)
def test_tables_with_no_time(text, expected):
    np.testing.assert_array_equal(samples(table(text, "in.TXT")), expected)
    assert info("in.TXT")["rate"] is None


@pytest.mark.parametrize("digits", ["%.6f", "%g", "%.4e"])
def test_rounded_times_give_the_round_rate(digits):
    np.savetxt("in.tsv", np.c_[np.arange(4000) / 44100, noise(4000)], digits, "\t")
    assert info("in.tsv")["rate"] == 44100


def with_line(number, text, base=CLEAN):
    lines = base.splitlines(True)
    lines[number - 1] = text
    return "".join(lines)


@pytest.mark.parametrize(
    "text, cause",
    [
        (with_line(12, ""), "line 12: time is uneven: it steps by 0.001"),
        (with_line(12, "").replace("\n", "\r\n\r\n"), "line 23: time is uneven"),
        (with_line(12, "-0.0005,1,1\n"), "line 12: time is uneven: it steps by 0 "),
        (with_line(12, "0.00015,1,1\n"), "time is uneven"),
        (with_line(12, "", rows()), "line 12: the first column rises like time"),
        (with_line(12, "", "index,x\n" + rows("{i},{a}")), "line 12: the index is uneven"),
        (with_line(12, "0,,1\n"), "line 12: the cell in column 2 is empty"),
        (with_line(12, ",1,1\n"), "line 12: the cell in column 1 is empty"),
        (with_line(2, "-0.005,1,\n"), "line 2: the cell in column 3 is empty"),
        (with_line(2, "-0.005,,1\n"), "line 2 has 2, so a cell there is empty"),
        (with_line(41, "0.0145,1\n"), "line 41: the cell in column 3 is empty"),
        (with_line(2, "-0.005,OVER,1\n"), 'line 2: "OVER" in column 2 is not a number'),
        (with_line(2, "start,1,1\n"), 'line 2: "start" in column 1 is not a number'),
        ("Volt\n#N/A\n1.5\n2.5\n", 'line 2: "#N/A" in column 1 is not a number'),
        ("12:00:00,\n12:00:01,1\n12:00:02,1\n", "line 1: the cell in column 2 is empty"),
        (with_line(41, "#REF!,1,1\n"), 'line 41: "#REF!" in column 1 is not a number'),
        (with_line(12, "0,1,1,1\n"), "line 12: it has 4 values"),
        (CLEAN + CLEAN, 'line 42: "time" interrupts the table'),
        ("time,x,state\n" + rows("{t},{a},OK"), 'line 2: "OK" in column 3'),
        ("1,5\n3,25\n2,0\n", "line 1: the comma is ambiguous"),
        ("a\tb\n7\t1,234\n5\t999\n", "line 2: the comma is ambiguous"),
        ("a;b\n0,5;3\n0,7;1.234\n", 'line 3: "1.234" is ambiguous'),
    ],
    ids=range(22),
)
def test_the_line_and_the_cause_are_named(text, cause):
    assert cause in refusal("fft", table(text), "out.npy")


def test_a_rate_takes_uneven_rows_as_even():
    got = samples(table(with_line(12, "")), "--rate 2k")
    np.testing.assert_array_equal(got, np.delete(VALUES, 10, 1))


def test_numbers_that_could_be_a_spreadsheets_dates_need_a_unit():
    minutes = "".join(f"{45429 + i / 1440:.9f},{i % 7}\n" for i in range(200))
    assert "time is ambiguous" in refusal("fft", table("time,x\n" + minutes), "out.npy")
    assert info(table("time (days),x\n" + minutes))["rate"] == pytest.approx(1 / 60)
    assert info(table("time (s),x\n" + minutes))["rate"] == pytest.approx(1440)


def test_utf_16_is_named():
    assert "UTF-16" in refusal("fft", table(CLEAN, encoding="utf-16"), "out.npy")


def test_columns_as_a_channel_or_as_i_and_q():
    np.testing.assert_array_equal(samples(table(CLEAN), "--channel 1 --start 5ms"), VALUES[1, 10:])
    np.testing.assert_array_equal(samples("in.csv", "--iq"), VALUES[0] + 1j * VALUES[1])


@pytest.mark.parametrize("shape", [(9,), (2, 9)])
@pytest.mark.parametrize("words", ["op copy", "fft", "rfft", "psd --segment 8 --rate 5"])
def test_the_tool_reads_its_own_csv(shape, words):
    expected = result(*words.split(), noise(shape, float))
    run(*words.split(), save("in.npy", noise(shape, float)), "own.csv")
    np.testing.assert_array_equal(samples("own.csv"), expected, strict=True)


NAMES = ["=1+1", '@a, "b";\nc', "%s%n <b>µV", "-2"]


def test_headings_stay_text():
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["t", *NAMES], *np.c_[TIMES, VALUES.T, VALUES.T]])

    def headings(*words):
        run(*words, "in.csv", "out.csv")
        with open("out.csv", newline="", encoding="utf-8") as file:
            return next(csv.reader(file))[1:]

    assert headings("psd", "--segment", 8) == [f"density_{name}" for name in NAMES]
    assert headings("op", "copy") == ["'=1+1", "'" + NAMES[1], NAMES[2], "'-2"]
    assert info("out.csv")["names"] == [name.replace("\n", "?") for name in NAMES]


def test_headings_are_drawn_in_any_encoding():
    def plot(heading, encoding):
        run("rfft", table(f"time,{heading},b\n" + rows(), encoding=encoding), "out.png")
        return read_png("out.png")

    assert (plot("%s µV", "latin-1") == plot("%s ?V", "utf-8")).all()
    assert (plot("%s µV", "utf-8") != plot("%s ?V", "utf-8")).any()
