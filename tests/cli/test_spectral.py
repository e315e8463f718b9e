import pytest

import feyncalc_nn as fc


def test_json_has_the_three_theories_and_the_simulation(cli):
    run = cli("spectral", "--inputs", "sphere", "--sizes", "20,100", "--trials", 10, "--json")
    assert (run.code, run.json["format"], run.json["sizes"]) == (0, 1, [20, 100])
    expected = {"finite-d": 0.128273, "large-d": 0.152588, "large-d-binomial": 0.055737}
    at_100 = {name: values[1] for name, values in run.json["theory"].items()}
    assert at_100 == pytest.approx(expected, abs=6e-7)
    assert run.json["simulation"]["value"][1] == pytest.approx(0.128, rel=0.03)


def test_the_options_of_a_deep_network_reach_the_saved_curve(cli, tmp_path):
    shared = ["--inputs", "hypercube", "--dim", 20, "--sizes", "1e3", "--trials", 0]
    deep = ["--depth", 3, "--activation", "relu", "--gain", 4, "--sigma-w2", 2, "--kernel", "ntk"]
    assert cli("spectral", *shared, *deep, "--output", tmp_path / "curve.json").code == 0
    network = fc.Network(3, "relu", sigma_v2=2, sigma_w2=2, kernel="ntk")
    expected = fc.spectral_curve(network, inputs="hypercube", dim=20, sizes=1000, trials=0)
    assert fc.load_curve(tmp_path / "curve.json").to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--gain -1", "gain must be positive"),
        ("--noise nan", "noise must be finite"),
        ("--inputs ball", "inputs must be one of"),
        ("--sizes 10,2.5", "sizes must be an integer"),
        ("--depth 2 --teacher-units 3", "teacher_units"),
        ("--output missing/curve.json", "cannot write"),
    ],
)
def test_bad_input_exits_with_2_and_names_the_cause(cli, arguments, message):
    run = cli("spectral", *arguments.split())
    assert (run.code, run.out) == (2, "")
    assert message in run.err
