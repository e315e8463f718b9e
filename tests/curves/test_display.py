import itertools

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from support.curves import example_curve, example_scan

import feyncalc_nn as fc
from feyncalc_nn.curves.style import literal

ODD_TEXT = r"_[red]<b>$\nosuch{$ & 5%"


@pytest.fixture
def ax():
    return Figure().subplots()


def line(ax, label):
    (found,) = [line for line in ax.lines if line.get_label() == label]
    return found


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_table_has_every_number_and_labels_the_limits_apart():
    text = str(example_curve())
    rows = [row.split() for row in text.splitlines()]
    assert ["100", "25+75", "-0.960000", "-0.900000", "0.002000", "n/a"] in [r[:6] for r in rows]
    assert ["-0.930000", "0.030000", "no"] in [row[-3:] for row in rows]
    assert "order 1: -0.600000\nExact value at D → ∞: -0.970000" in text
    assert "ridge=0.5" in text
    assert "Note: The solver did not converge" in text


def test_small_values_keep_their_digits():
    assert "7.4000e-46" in str(example_curve(theory={"0": [7.4e-46] * 4}))


def test_a_scans_table_names_the_optimum():
    assert "Optimum (order 1): 0.180000 at sigma_w2 = 1.25" in str(example_scan(valid=[True] * 3))
    assert "Optimum (order 1, not trusted): 0.180000" in str(example_scan())


def test_a_users_text_stays_text_in_the_terminal_and_in_html():
    curve = example_curve(settings={"data": ODD_TEXT + "\x1b[2J"}, notes=("<script>",))
    assert ODD_TEXT + r"\x1b[2J" in str(curve)
    page = curve._repr_html_()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<script>" not in page
    assert "<td>-0.810000</td>" in page


def test_a_users_text_stays_text_in_a_plot(ax, tmp_path):
    example_scan(parameter=ODD_TEXT).plot(ax, label=ODD_TEXT, title=ODD_TEXT)
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(tmp_path / "plot.svg")
    assert (tmp_path / "plot.svg").read_text().count(r"_[red]&lt;b&gt;$\nosuch{$ &amp; 5%") == 3


def test_a_users_text_is_escaped_for_tex():
    with mpl.rc_context({"text.usetex": True}):
        assert literal(r"\input{a_b}") == r"\textbackslash{}input\{a\_b\}"


def test_a_new_figure_has_error_bars_and_residuals():
    curve = example_curve()
    main = curve.plot()
    plt.close(main.figure)
    _, below = main.figure.axes
    assert main.get_xscale() == "log"
    bars = main.containers[0].lines[2][0].get_segments()
    assert [np.ptp(bar[:, 1]) / 2 for bar in bars] == pytest.approx(curve.simulation.error)
    residual = below.lines[-2].get_ydata()
    assert residual == pytest.approx(curve.theory["1"] - curve.simulation.value)
    assert line(main, r"exact, $D \to \infty$").get_ydata()[0] == -0.97
    assert line(main, r"order 1, $D \to \infty$").get_ydata()[0] == -0.6


def test_theories_differ_in_dashes_as_well_as_colour(ax):
    example_curve().plot(ax)
    lines = [line(ax, name) for name in ("order 0", "order 1", "resummed")]
    assert len({x.get_color() for x in lines}) == len({x.get_linestyle() for x in lines}) == 3


@pytest.mark.parametrize("valid", [[1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1]])
def test_exactly_the_untrusted_sizes_are_shaded(ax, valid):
    sizes = [100, 4, 400, 20]
    example_curve(sizes=sizes, valid=valid).plot(ax)
    spans = [ax.transData.inverted().transform(p.get_extents())[:, 0] for p in ax.patches]
    shaded = [any(low < size < high for low, high in spans) for size in sizes]
    assert shaded == [not flag for flag in valid]
    assert list(line(ax, "order 0").get_xdata()) == sorted(sizes)


def test_a_runaway_series_does_not_flatten_the_plot(ax):
    curve = example_curve()
    example_curve(theory=curve.theory | {"1": [-0.49, -0.81, 30, 900]}).plot(ax)
    low, high = ax.get_ylim()
    assert -1.2 < low < -0.99
    assert -0.48 < high < 0.5


def test_curves_overlay_on_a_callers_axes(ax):
    figures = plt.get_fignums()
    for name, color in (("first", "C0"), ("second", "C1")):
        assert example_curve().plot(ax, theories=["1"], color=color, label=name) is ax
    assert legend(ax) == ["first", "second"]
    halos = [line.get_xdata() for line in ax.lines if line.get_alpha()]
    assert np.array(halos) == pytest.approx(np.array([[2000**0.5, 100, 400]] * 2))
    assert ax.figure.axes == [ax]
    assert plt.get_fignums() == figures


def test_a_scan_marks_its_optimum_and_the_critical_gain(ax):
    example_scan().plot(ax)
    assert line(ax, "optimum").get_xdata()[0] == 1.25
    assert line(ax, "critical gain").get_xdata()[0] == 0.785
    assert ax.get_xscale() == "linear"


def test_a_transition_is_drawn_in_the_units_of_the_axis(ax):
    extras = {"alphas": [0.04, 0.2, 1, 4], "transition": {"alpha": 2.5, "spinodal": None}}
    example_curve(extras=extras).plot(ax)
    assert line(ax, "transition").get_xdata()[0] == 250


def test_an_extra_that_is_only_named_transition_is_no_obstacle():
    assert "order 1" in str(example_curve(extras={"transition": "sharp"}))


def test_a_short_logarithmic_axis_has_plain_labels(ax):
    fc.Curve({}, [2, 6, 20], {"0": [0.1, 0.2, 0.3]}).plot(ax)
    labels = {label.get_text() for label in ax.get_xticklabels(which="both")}
    assert {"2", "5", "10", "20"} <= labels
    assert not any("^" in label for label in labels)


def test_a_single_size_is_still_visible(ax):
    fc.Curve({}, [10], {"0": [0.5]}).plot(ax)
    assert line(ax, "order 0").get_marker() != "None"


def test_bad_plot_arguments_are_named(ax):
    with pytest.raises(fc.InputError, match="theories must be one of 0, 1, resummed"):
        example_curve().plot(ax, theories=["2"])
    with pytest.raises(fc.InputError, match="ax must be"):
        example_curve().plot("plot.png")


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_plots_save_in_each_format(tmp_path, suffix, start):
    example_scan().save(tmp_path / f"plot.{suffix}")
    content = (tmp_path / f"plot.{suffix}").read_bytes()
    assert content.startswith(start)
    assert b"/Type3" not in content


def test_the_table_opens_with_one_line_of_the_settings_that_matter():
    network = fc.Network(2, "relu", sigma_w2=2)
    task = fc.SyntheticTask(fractions=(0.25, 0.75))
    curve = fc.learning_curve(task, network, sizes=[4], order=0, trials=0, resummed=False)
    assert str(curve).splitlines()[:2] == [
        "observable=mean, data=synthetic, p=0.8, dim=50, fractions=[0.25, 0.75], test_class=0, "
        "depth=2, activation=relu, sigma_w2=2, ridge=0.8",
        "",
    ]


@pytest.mark.parametrize("command", ["curve", "spectral"])
def test_the_other_settings_are_printed_on_request(cli, command):
    arguments = [command, "--sizes", "4", "--trials", "2", "--seed", "7"]
    brief, full = cli(*arguments).out, cli(*arguments, "--settings").out
    assert full.startswith(brief)
    assert ("seed=7" in brief, "seed=7" in full) == (False, True)


def test_valid_is_shown_only_beside_a_series():
    curve = example_curve(theory={"resummed": [0.1] * 4})
    assert ("valid" in str(example_curve()), "valid" in str(curve)) == (True, False)
    assert curve.to_dict()["valid"] == example_curve().valid.tolist()


def test_a_simulation_prints_as_a_table():
    found = fc.simulate(fc.SyntheticTask(), ridge=0.8, sizes=[4], trials=5)
    assert str(found).splitlines()[-1].split() == [
        "4",
        *(f"{x[0]:.6f}" for x in (found.value, found.error)),
    ]


@pytest.mark.parametrize("axes", ["new", "plain", "constrained"])
def test_at_a_columns_width_nothing_is_covered_or_cut_off(axes):
    layout = None if axes == "plain" else "constrained"
    given = None if axes == "new" else Figure((3.4, 3.4), layout=layout).subplots()
    ax = example_curve().plot(given)
    title, figure = ax.set_title("set afterwards"), ax.figure
    plt.close(figure)
    figure.draw_without_rendering()
    frame, key, top = (part.get_window_extent() for part in (ax, ax.get_legend(), title))
    assert figure.get_figwidth() == 3.4
    assert frame.y1 <= key.y0 < key.y1 <= top.y0 < top.y1 <= figure.bbox.y1
    assert 0 <= key.x0 < key.x1 <= figure.bbox.x1
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 8


def test_a_new_figure_is_saved_without_type_3_fonts(tmp_path):
    figure = example_curve().plot().figure
    plt.close(figure)
    figure.savefig(tmp_path / "plot.pdf")
    assert b"/Type3" not in (tmp_path / "plot.pdf").read_bytes()
    assert b"/FontFile2" in (tmp_path / "plot.pdf").read_bytes()


@pytest.mark.parametrize(
    "ends", [(0.01, 10), (0.001, 0.1), (0.001, 1), (10, 1e4), (1, 900), (10, 1e3)]
)
def test_the_labels_of_a_logarithmic_axis_do_not_touch(ends):
    scan = fc.scan(
        fc.SyntheticTask(), parameter="ridge", values=np.geomspace(*ends, 4), size=4, trials=0
    )
    axes = scan.plot()
    axes.figure.canvas.draw()
    low, high = axes.get_xlim()
    shown = [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in shown]
    assert len(boxes) >= 5
    assert all(left.x1 + 1 < right.x0 for left, right in itertools.pairwise(boxes))
