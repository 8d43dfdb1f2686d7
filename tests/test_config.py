from pathlib import Path

import numpy as np
import pytest

import hesn_cli as hesn
from hesn_cli.config import loader, yaml_text
from hesn_cli.config.recipe import PLAIN, Layer, stack

HEAD = "data: {system: lorenz}\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, *options, encoding="utf-8"):
        Path("c.yaml").write_bytes(text.encode(encoding))
        return loader.read("c.yaml").with_options(options).validated()

    return load


def test_numbers_are_read_as_people_mean_them(load):
    config = load(
        HEAD + "name: no\nseed: 010\nmodel: {units: 5e3}\ntraining: {ridge: 1e-8, steps: 40_000}\n"
        "output: {states: off}\nforecast:"
    )
    assert (config.name, config.seed, config.model.units, config.training.ridge) == ("no", 10, 5000, 1e-8)
    assert (config.training.steps, config.output.states) == (40_000, "off")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_is_the_same(load, encoding):
    assert load("Data:\r\n  System: Lorenz\r\ntraining: {ridge: AUTO}\r\n", encoding=encoding) == load(HEAD)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "model:\n  thetaa: 0.7", "c.yaml:3: model.thetaa is not a setting. Did you mean theta?"),
        (HEAD + "model:\n  rho: 0.7", "c.yaml:3: model.rho is not a setting. Did you mean spectral_radius?"),
        (HEAD + "theta: 0.7", "c.yaml:2: theta is not a setting. Did you mean model.theta?"),
        (HEAD + "model:\n  theta: 7", "c.yaml:3: model.theta is 7, but should be less than or equal to 1."),
        (HEAD + "model:\n  theta: 0,7", "c.yaml:3: model.theta is '0,7', but should be a number."),
        (HEAD + "model:\n  theta: .nan", "c.yaml:3: model.theta is nan"),
        (HEAD + "model:\n  units: 2.5", "c.yaml:3: model.units is 2.5, but should be a whole number."),
        (HEAD + "model:\n  units: true", "c.yaml:3: model.units is True, but should be a number."),
        (HEAD + "model:\n  degree: 0", "c.yaml:3: model.degree is 0, but should be greater than or equal to 1."),
        (HEAD + "model:\n  leak: 1\n  leak: 1", "c.yaml:4: model.leak is already set on line 3. Remove one"),
        (HEAD + "model:\n  theta: 0.1\n  activations: {sin: 1}", "c.yaml:3: model.theta cannot be combined"),
        (HEAD + "model:\n  activations: {tahn: 1}", "c.yaml:3: model.activations.tahn is 'tahn', but should be 'iden"),
        (
            HEAD + "model:\n  layers:\n  - {units: 5}\n  - {unit: 5}",
            "c.yaml:5: model.layers.1.unit is not a setting. Did",
        ),
        (HEAD + "training:\n  ridge: -1", "c.yaml:3: training.ridge is -1, but should be auto or a number, 0 or more."),
        (HEAD + "model: 3", "c.yaml:2: model is 3, but should hold settings"),
        (HEAD + "name: ../up", "c.yaml:2: name is '../up', but should be a folder's name"),
        (HEAD + "model:\n\tunits: 3", "c.yaml:3: not valid YAML"),
        ("data:\n  system: lorentz", "c.yaml:2: data.system is 'lorentz', which is not built in. Did you mean lorenz?"),
        ("data:\n  system: lorenz\n  tau: 3", "c.yaml:3: data.tau is not a setting."),
        ("data:\n  system: mackey_glass\n  tau: 0.1", "c.yaml:3: data.tau is shorter than two solver steps"),
        ("data: {system: lorenz, file: a.npy}", "c.yaml:1: data should hold one of"),
        ("seed: 1", "c.yaml: data should hold one of"),
        ("", "c.yaml: holds no settings"),
        ("data: !!python/object/apply:os.getcwd []", "c.yaml:1: not valid YAML"),
        ("a: &a [*a]", "c.yaml: too large for a config"),
        ("[" * 3000, "c.yaml: nested too deeply"),
        ("a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)), "c.yaml: too large"),
    ],
    ids=lambda value: value[-30:],
)
def test_faults_name_file_line_and_remedy(load, text, message):
    with pytest.raises(hesn.InputError) as caught:
        load(text)
    assert str(caught.value).startswith(message)


def test_options_override_the_file_and_take_the_blame(load):
    config = load(HEAD + "model: {layers: [&a {units: 5}, *a]}", "model.layers.1.units=7", "training.ridge=1e-3")
    assert [layer["units"] for layer in stack(config.given)] == [5, 7] and config.training.ridge == 1e-3
    with pytest.raises(hesn.InputError, match=r"^--set model\.theta=7: model\.theta is 7"):
        load(HEAD + "model: {theta: 0.5}", "model.theta=7")


def test_layers_inherit_what_they_leave_out(load):
    config = load(HEAD + "model: {theta: 0.25, leak: 0.5, layers: [{units: 5}, {leak: 1, activations: {sin: 2}}]}")
    first, second = map(Layer.of, stack(PLAIN | {"spectral_radius": 0, "input_scale": 1} | config.given))
    assert (first.units, dict(first.mix)) == (5, {"tanh": 0.375, "identity": 0.125})
    assert (second.units, second.leak, dict(second.mix)) == (300, 1, {"sin": 2})


@pytest.mark.parametrize("path", sorted(loader.SHIPPED.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_survive_being_written_and_read(load, path):
    config = loader.read(path.stem).validated()
    assert load(yaml_text.dump(config.as_dict())) == config


@pytest.mark.parametrize("name", ["1e3", "010", "no", "null", "a: b", "θ"])
def test_a_name_stays_text(name):
    assert yaml_text.parse(yaml_text.dump({"name": name}), "")[0] == {"name": name}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": {"thetaa": 1}}, "Did you mean theta"),
        ({"model": {"units": 10**6}}, "GB of memory"),
        ({"training": {"washout": 499, "ridge": 1}}, "at least 507 are needed"),
        ({"u": [[1.0], [np.nan]]}, r"nan at index \[1, 0\]"),
        ({"u": np.ones((3, 1000))}, r"u\.T"),
        ({"u": np.ones(100) * 1j}, "complex"),
        ({"u": ["a"]}, "real numbers"),
    ],
)
def test_python_arguments_are_validated(arguments, message):
    with pytest.raises(hesn.InputError, match=message):
        hesn.fit(**{"u": np.sin(np.arange(500))} | arguments)
