"""--plot: pictures are read back as a person would, by their ticks, labels and colour bar."""

import base64
import signal
import struct
import sys
import wave
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
from cli_support import TIMEOUT_S, Cli, skip_unless_it_can_plot

SVG = "{http://www.w3.org/2000/svg}"
CAIRO = "libcairo.so.2"
FIRST_LINE_COLOUR = (0x00, 0x72, 0xB2)
NO_VALUE_COLOUR = (0xB0, 0xB0, 0xB0)
# From an upright axis's tick down to its number's baseline.
TICK_BASELINE = 4.5


@pytest.fixture
def any_cli(tree, cpu_daemon, tmp_path):
    return Cli(tree, cpu_daemon.socket, tmp_path)


@pytest.fixture
def cli(any_cli):
    skip_unless_it_can_plot()
    return any_cli


def unfilter(kind, row, above):
    """Undoes a PNG filter on one row of 3-byte pixels."""
    row, above = [0, 0, 0, *row], [0, 0, 0, *above]
    for i in range(3, len(row)):
        left, up, corner = row[i - 3], above[i], above[i - 3]
        if kind == 4:
            to_left, to_up = abs(up - corner), abs(left - corner)
            to_corner = abs(left + up - 2 * corner)
            guess = left if to_up >= to_left <= to_corner else up if to_up <= to_corner else corner
        else:
            guess = (0, left, up, (left + up) // 2)[kind]
        row[i] = (row[i] + guess) & 255
    return row[3:]


def decode_png(data):
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    chunks, at = {}, 8
    while at < len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        chunks[kind] = chunks.get(kind, b"") + data[at + 8 : at + 8 + size]
        at += size + 12
    width, height, *form = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    assert form == [8, 2, 0, 0, 0] and b"IEND" in chunks

    lines = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)
    rows = np.zeros((height + 1, 3 * width), np.uint8)
    for y, line in enumerate(lines):
        if line[0] == 2:
            rows[y + 1] = line[1:] + rows[y]
        else:
            rows[y + 1] = unfilter(int(line[0]), line[1:].tolist(), rows[y].tolist())
    return rows[1:].reshape(height, width, 3).astype(int)


class Scale:
    """Turns a position in the picture into a value, by the numbers written along an axis."""

    def __init__(self, positions, texts):
        self.ticks = [float(text) for text in texts]
        assert len(set(self.ticks)) == len(self.ticks) >= 2
        self.slope = (self.ticks[-1] - self.ticks[0]) / (positions[-1] - positions[0])
        self.start = positions[0]
        self.pixel = abs(self.slope)
        np.testing.assert_allclose(self(np.array(positions)), self.ticks, atol=self.pixel / 10)

    def __call__(self, position):
        return self.ticks[0] + (position - self.start) * self.slope

    def position(self, value):
        return self.start + (value - self.ticks[0]) / self.slope


class Picture:
    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.x = self.scale("x-tick", "x", 0)
        self.y = self.scale("y-tick", "y", TICK_BASELINE)
        self.labels = self.texts("x-label") + self.texts("y-label") + self.texts("colour-label")
        self.polylines = self.root.findall(f"{SVG}polyline")

    def texts(self, role):
        return [text.text for text in self.root.findall(f"{SVG}text[@class='{role}']")]

    def scale(self, role, coordinate, offset):
        ticks = self.root.findall(f"{SVG}text[@class='{role}']")
        return Scale([float(tick.get(coordinate)) - offset for tick in ticks], self.texts(role))

    def lines(self):
        """The x and y values of each line, in the legend's order."""
        lines = []
        for line in reversed(self.polylines):
            x, y = np.array([point.split(",") for point in line.get("points").split()], float).T
            lines.append((self.x(x), self.y(y)))
        return lines

    def assert_peaks(self, *expected):
        """Each line's highest point is within a pixel of the given one."""
        for (x, y), (at, height) in zip(self.lines(), expected, strict=True):
            assert x[y.argmax()] == pytest.approx(at, abs=self.x.pixel)
            assert y.max() == pytest.approx(height, abs=self.y.pixel)

    def image(self, index):
        """The left and top edges, and the pixels, of the heat map (0) or its colour bar (1)."""
        image = self.root.findall(f"{SVG}image")[index]
        data = image.get("{http://www.w3.org/1999/xlink}href").split("base64,")[1]
        pixels = decode_png(base64.b64decode(data, validate=True))
        assert pixels.shape[:2] == (int(image.get("height")), int(image.get("width")))
        return int(image.get("x")), int(image.get("y")), pixels


class HeatMap:
    def __init__(self, picture):
        self.picture = picture
        self.left, self.top, self.pixels = picture.image(0)
        _, bar_top, bar = picture.image(1)
        self.scale = picture.scale("colour-tick", "y", TICK_BASELINE)
        self.colours = bar[:, 0]
        self.values = self.scale(bar_top + 0.5 + np.arange(len(bar)))

    def colour(self, x, y):
        row, column = self.picture.y.position(y) - self.top, self.picture.x.position(x) - self.left
        return tuple(self.pixels[int(row), int(column)])

    def value(self, x, y):
        return self.values[abs(self.colours - self.colour(x, y)).sum(axis=1).argmin()]

    def hottest(self):
        """The middle of the pixels that have the colour at the top of the bar."""
        rows, columns = np.nonzero(abs(self.pixels - self.colours[0]).sum(axis=2) <= 3)
        x, y = self.left + columns.mean() + 0.5, self.top + rows.mean() + 0.5
        return self.picture.x(x), self.picture.y(y)


def draw(cli, command, values, *options, name="plot.svg"):
    cli.save("in.npy", values)
    cli.output(command, "in.npy", *options, "-o", "out.npy", "--plot", name)
    path = cli.folder / name
    return Picture(path) if name.endswith(".svg") else decode_png(path.read_bytes())


def tone(frequency, count):
    """Complex, with `frequency` in cycles per sample."""
    return np.exp(2j * np.pi * frequency * np.arange(count))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_tone_peaks_at_its_frequency_in_hertz(cli, dtype):
    samples = tone(440 / 8000, 2000).real.astype(dtype)
    picture = draw(cli, "rfft", samples, "--rate", 8000)
    assert picture.labels == ["Frequency (Hz)", "Magnitude"]
    assert picture.x.ticks == list(range(0, 4001, 500))
    assert "in.npy" in picture.texts("title")[0]
    picture.assert_peaks((440, 1000))
    np.testing.assert_allclose(np.load(cli.folder / "out.npy"), np.fft.rfft(samples), atol=1e-2)


def test_an_odd_real_transform_ends_short_of_half_the_rate(cli):
    picture = draw(cli, "rfft", tone(4 / 9, 9).real)
    picture.assert_peaks((4 / 9, 4.5))


@pytest.mark.parametrize(("count", "cycles"), [(8, -4), (8, 3), (9, -4), (9, 4), (1000, -123)])
def test_negative_frequencies_are_on_the_left(cli, count, cycles):
    picture = draw(cli, "fft", tone(cycles / count, count))
    assert picture.labels == ["Frequency (cycles per sample)", "Magnitude"]
    picture.assert_peaks((cycles / count, count))
    assert (np.diff(picture.lines()[0][0]) > 0).all()


def test_one_bin_in_a_million_keeps_its_height(cli):
    count = 1 << 20
    samples = tone(-300_001 / count, count).astype("complex64")
    picture = draw(cli, "fft", samples, "--rate", 2_400_000)
    assert picture.labels[0] == "Frequency (MHz)"
    picture.assert_peaks((-300_001 / count * 2.4, count))
    assert (cli.folder / "plot.svg").stat().st_size < 100_000


def test_an_inverse_transform_is_a_signal_in_time(cli):
    samples = np.sin(np.arange(500) / 20) - 0.25
    picture = draw(cli, "irfft", np.fft.rfft(samples), "--rate", 10_000)
    assert picture.labels == ["Time (ms)", "Amplitude"]
    [(x, y)] = picture.lines()
    np.testing.assert_allclose(x, np.arange(500) / 10, atol=picture.x.pixel)
    np.testing.assert_allclose(y, samples, atol=picture.y.pixel)


def test_a_complex_signal_shows_both_parts(cli):
    samples = tone(0.01, 300) * np.linspace(1, 2, 300)
    picture = draw(cli, "ifft", np.fft.fft(samples))
    assert picture.labels == ["Time (samples)", "Amplitude"]
    assert picture.texts("legend") == ["real", "imaginary"]
    for (_, y), part in zip(picture.lines(), [samples.real, samples.imag], strict=True):
        np.testing.assert_allclose(y, part, atol=picture.y.pixel)


@pytest.mark.parametrize(("axis", "name"), [(1, "Row"), (0, "Column")])
def test_a_few_transforms_are_lines(cli, axis, name):
    rows = np.array([tone(-0.25, 200), 2 * tone(0.1, 200), 3 * tone(0.4, 200)])
    picture = draw(cli, "fft", rows if axis else rows.T.copy(), "--axes", axis)
    assert picture.texts("legend") == [f"{name} {number}" for number in (1, 2, 3)]
    assert len({line.get("stroke") for line in picture.polylines}) == 3
    picture.assert_peaks((-0.25, 200), (0.1, 400), (0.4, 600))


def test_many_transforms_are_a_heat_map_in_which_nan_is_grey(cli):
    rows = np.array([row * tone((row - 10) / 40, 40) for row in range(1, 21)])
    rows[4, 0] = np.nan
    picture = draw(cli, "fft", rows)
    assert picture.labels == ["Frequency (cycles per sample)", "Row", "Magnitude"]
    heat = HeatMap(picture)
    for row in (1, 7, 20):
        assert heat.value((row - 10) / 40, row) == pytest.approx(40 * row, abs=8)
        assert heat.value(0.4, row) == pytest.approx(0, abs=8)
    assert heat.colour(0, 5) == NO_VALUE_COLOUR


def test_a_heat_map_of_signals_keeps_their_sign(cli):
    samples = np.zeros((10, 16))
    samples[2, 3], samples[7, 12] = -4, 2
    heat = HeatMap(draw(cli, "irfft", np.fft.rfft(samples)))
    values = [heat.value(3, 3), heat.value(12, 8), heat.value(8, 5)]
    assert values == pytest.approx([-4, 2, 0], abs=0.1)


def test_a_transform_along_two_axes_has_a_frequency_on_each(cli):
    picture = draw(cli, "rfft", np.outer(tone(-0.25, 16), tone(0.2, 25)).real, "--axes", "0,1")
    assert picture.labels[:2] == [f"Frequency along axis {n} (cycles per sample)" for n in (1, 0)]
    assert HeatMap(picture).hottest() == pytest.approx((0.2, -0.25), abs=0.002)


@pytest.mark.parametrize("shift", [[], ["--shift"]])
def test_an_averaged_spectrum_is_a_line_however_its_bins_are_ordered(cli, shift):
    options = ["--size", 256, "--average", "--db", "--rate", 256_000, *shift]
    picture = draw(cli, "spectrum", tone(-50 / 256, 4096), *options)
    assert picture.labels == ["Frequency (kHz)", "Power (dB)"]
    picture.assert_peaks((-50, 20 * np.log10(128)))


@pytest.mark.parametrize("options", [[], ["--hop", 64], ["--hop", 32, "--average=4"]])
def test_a_spectrogram_shows_a_burst_at_its_time_and_frequency(cli, options):
    time = np.arange(32_000) / 8000
    samples = np.sin(2 * np.pi * 1500 * time) * np.exp(-(((time - 2.512) / 0.05) ** 2))
    picture = draw(cli, "spectrum", samples, "--size", 256, "--rate", 8000, *options)
    assert picture.labels == ["Time (s)", "Frequency (Hz)", "Power"]
    at, frequency = HeatMap(picture).hottest()
    assert at == pytest.approx(2.512, abs=0.008)
    assert frequency == pytest.approx(1500, abs=picture.y.pixel)


def test_a_recording_brings_its_rate_and_silence_is_the_lowest_colour(cli):
    samples = np.concatenate([10_000 * tone(0.25, 8192).real, np.zeros(8192)])
    with wave.open(str(cli.folder / "in.wav"), "wb") as file:
        file.setparams((1, 2, 8192, 0, "NONE", ""))
        file.writeframes(samples.round().astype("<i2").tobytes())
    cli.output("spectrum", "in.wav", "--size", 64, "--db", "-o", "out.npy", "--plot", "plot.svg")

    power = np.load(cli.folder / "out.npy")
    assert np.isneginf(power[-1]).all()
    heat = HeatMap(Picture(cli.folder / "plot.svg"))
    assert heat.picture.labels == ["Time (s)", "Frequency (Hz)", "Power (dB)"]
    assert heat.value(0.5, 2048) == pytest.approx(power.max(), abs=1)
    assert heat.colour(1.5, 2048) == tuple(heat.colours[-1])


def test_a_spectrogram_of_two_channels_shows_both(cli):
    samples = np.stack([tone(0.125, 4096).real, tone(0.375, 4096).real], axis=1)
    with wave.open(str(cli.folder / "in.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes((10_000 * samples).round().astype("<i2").tobytes())
    cli.output("spectrum", "in.wav", "--size", 64, "-o", "out.npy", "--plot", "plot.svg")

    heat = HeatMap(Picture(cli.folder / "plot.svg"))
    assert heat.picture.texts("note") == ["the peak of 2 channels"]
    peak = np.load(cli.folder / "out.npy").max()
    values = [heat.value(0.25, frequency) / peak for frequency in (1000, 2000, 3000)]
    assert values == pytest.approx([1, 0, 1], abs=0.01)


def test_a_line_goes_to_the_bottom_where_there_is_no_power(cli):
    options = ["--size", 4, "--window", "none", "--average", "--db"]
    picture = draw(cli, "spectrum", np.tile([3.0, 2.0], 8), *options)
    [(x, y)] = picture.lines()
    np.testing.assert_allclose(x, [0, 0.25, 0.5], atol=picture.x.pixel)
    np.testing.assert_allclose(y[::2], 20 * np.log10([10, 2]), atol=picture.y.pixel)
    assert y[1] < y[2] and y[1] <= picture.y.ticks[0]


LIVE = ["spectrum", "--format", "raw", "--dtype", "float32", "--size", 16, "--out-format", "raw"]


def test_one_loud_frame_in_a_long_stream_stays_visible(cli):
    frames = np.zeros((100_003, 16), "float32")
    frames[70_001] = tone(0.25, 16).real
    cli.output(*LIVE, "--plot", "plot.svg", feed=frames.tobytes())
    picture = Picture(cli.folder / "plot.svg")
    assert picture.labels == ["Time (samples)", "Frequency (cycles per sample)", "Power"]
    at, frequency = HeatMap(picture).hottest()
    assert at == pytest.approx(70_001.5 * 16, abs=1.5 * picture.x.pixel)
    assert frequency == pytest.approx(0.25, abs=picture.y.pixel)


def test_an_interrupted_stream_draws_the_frames_it_finished(cli):
    with cli.start(*LIVE, "--plot", "plot.svg") as process:
        try:
            process.stdin.write(tone(0.25, 16 * 20).real.astype("float32").tobytes())
            process.stdin.flush()
            assert len(process.stdout.read(20 * 9 * 4)) == 20 * 9 * 4
            process.send_signal(signal.SIGINT)
            process.wait(TIMEOUT_S)
        finally:
            process.kill()
    at, frequency = HeatMap(Picture(cli.folder / "plot.svg")).hottest()
    assert (at, frequency) == pytest.approx((160, 0.25), rel=0.01)


def test_a_png_has_the_line_and_the_words_where_the_svg_has_them(cli):
    samples = tone(0.11, 1000).real
    picture = draw(cli, "rfft", samples)
    pixels = draw(cli, "rfft", samples, name="PLOT.PNG")
    assert pixels.shape == (int(picture.root.get("height")), int(picture.root.get("width")), 3)

    rows, columns = np.nonzero(abs(pixels - FIRST_LINE_COLOUR).sum(axis=2) < 120)
    assert picture.x(columns[rows.argmin()] + 0.5) == pytest.approx(0.11, abs=picture.x.pixel)
    assert picture.y(rows.min() + 0.5) == pytest.approx(500, abs=2 * picture.y.pixel)
    for text in picture.root.iter(f"{SVG}text"):
        x, y = int(float(text.get("x"))), int(float(text.get("y")))
        assert pixels[y - 9 : y, x - 9 : x + 9].min() < 140, text.text


def test_a_png_has_the_same_heat_map_as_the_svg(cli):
    samples = tone(0.2, 4096).real * np.arange(4096)
    left, top, expected = draw(cli, "spectrum", samples, "--size", 64).image(0)
    pixels = draw(cli, "spectrum", samples, "--size", 64, name="plot.png")
    height, width, _ = expected.shape
    np.testing.assert_array_equal(pixels[top : top + height, left : left + width], expected)


@pytest.mark.parametrize("level", [0, -3.5, 1e-200, 1e300, 123456789.5])
def test_a_constant_is_a_level_line_between_ticks(cli, level):
    picture = draw(cli, "irfft", np.array([4 * level, 0, 0], complex))
    [(_, y)] = picture.lines()
    np.testing.assert_allclose(y, level, atol=picture.y.pixel)
    assert picture.y.ticks[0] < level < picture.y.ticks[-1]


def test_small_changes_in_a_large_value_get_enough_digits(cli):
    samples = 1e9 + np.array([0, 0.25, 1, 0.5])
    picture = draw(cli, "irfft", np.fft.rfft(samples))
    np.testing.assert_allclose(picture.lines()[0][1], samples, rtol=0, atol=picture.y.pixel)


def test_a_single_value_is_marked(cli):
    picture = draw(cli, "fft", np.array([3 + 4j]))
    [(x, y)] = picture.lines()
    assert (x.mean(), y.mean()) == pytest.approx((0, 5), abs=0.01)


@pytest.mark.parametrize(
    ("command", "values", "options", "note"),
    [
        ("fft", np.zeros((0, 8)), [], "no data"),
        ("fft", np.full(8, np.nan), [], "no finite values"),
        ("fft", np.full((9, 8), np.nan), [], "no finite values"),
        ("spectrum", np.zeros(64), ["--size", 8, "--db"], "no finite values"),
        ("spectrum", np.zeros(64), ["--size", 8, "--db", "--average"], "no finite values"),
    ],
)
def test_a_picture_of_nothing_says_so(cli, command, values, options, note):
    assert draw(cli, command, values, *options).texts("note") == [note]


@pytest.mark.parametrize("extension", ["png", "svg"])
def test_any_file_name_makes_a_title(cli, extension):
    name = b"<a&b> \xc3\xa9 \xff\x01\xef\xbf\xbf]]>\xe2\x80\xae.npy".decode(
        sys.getfilesystemencoding(), "surrogateescape"
    )
    cli.save(name, np.ones(4))
    cli.output("fft", name, "-o", "out.npy", "--plot", f"plot.{extension}")
    if extension == "svg":
        assert "<a&b> é ???]]>?.npy" in Picture(cli.folder / "plot.svg").texts("title")[0]


@pytest.mark.parametrize(("letter", "shown_count"), [("n", 86), ("W", 57), ("語", 57), ("&", 57)])
def test_a_long_title_is_cut_to_fit(cli, letter, shown_count):
    name = letter * (255 // len(letter.encode()))
    cli.save(name, np.ones(4))
    cli.output("fft", name, "--plot", "plot.svg")
    assert Picture(cli.folder / "plot.svg").texts("title") == [letter * shown_count + "..."]


def test_a_bad_name_is_refused_before_any_input_is_read(cli):
    for name, status, cause in [("plot.jpg", 2, ".png or .svg"), ("no/plot.png", 1, "no/plot.png")]:
        with cli.start("fft", "--plot", name) as process:
            try:
                assert process.wait(TIMEOUT_S) == status
                assert cause in process.stderr.read().decode()
            finally:
                process.kill()
    assert cli.files() == []


def test_a_refused_job_leaves_an_earlier_picture(cli):
    cli.save("in.npy", np.ones((2, 2, 2)))
    path = cli.write("plot.png", "precious")
    options = ["--axes", "0,1,2", "-o", "out.npy", "--plot", "plot.png"]
    assert "one or two axes" in cli.refusal("fft", "in.npy", *options, status=2)
    assert path.read_text() == "precious"
    assert cli.files() == ["in.npy", "plot.png"]


def test_only_a_plot_needs_cairo(any_cli):
    cli = any_cli
    cli.write(CAIRO, "not a library")
    cli.env["LD_LIBRARY_PATH"] = str(cli.folder)
    assert cli.text("scan", feed="1\n2\n") == "1\n3\n"
    assert "libcairo2" in cli.refusal("fft", "--plot", "plot.png", feed="1\n2\n")
    assert cli.files() == [CAIRO]
