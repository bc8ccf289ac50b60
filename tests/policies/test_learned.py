import io
import json
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from drop7 import Positions, SettingError
from drop7.expansion import expand
from drop7.positions import pack_cells
from policies import (
    CentreSettings,
    ConservativeSettings,
    FairSettings,
    LearnedSettings,
    LearnedValueSettings,
    learned,
)
from policies.learned.bands import in_bands
from policies.learned.evaluator import LearnedValue, search_over
from policies.learned.model import Model, load_model, shipped_models
from policies.learned.training.learner import Learner
from tests.reference import engine
from tests.reference import network as reference
from tests.samples import RULES, play, played_positions, wild_positions

SAMPLE = played_positions(60, 5) + wild_positions(60, 6)
BATCH = Positions.of(SAMPLE)


def untrained(width=64, seed=0):
    learner = Learner.untrained(width, np.random.default_rng(seed))
    return Learner(learner.weights * 4).network()._replace(top=np.ones(33, np.float32) / 8)


def saved(tmp_path, model):
    (path := tmp_path / "model.npz").write_bytes(model.to_bytes())
    return str(path)


@pytest.mark.exact
@pytest.mark.parametrize("width", [None, 64, 192])
def test_values_equal_the_reference(width):
    network = untrained(width) if width else load_model("value_v1").networks[0]
    expected = [reference.points(each.board, each.countdown, network) for each in SAMPLE]
    assert len(set(expected)) > 50
    assert LearnedValue([network]).values(BATCH) == pytest.approx(expected, abs=0.5)


@pytest.mark.exact
def test_a_value_is_exactly_the_same_alone_among_siblings_and_mirrored():
    value, every = LearnedValueSettings().build(RULES), np.full(20, 127, np.uint8)
    boards = Positions(expand(BATCH.packed[:20], every, np.arange(20, dtype="u4"), 7, 0).boards)
    boards.discs[:] = 1
    images = Positions.of(replace(each, board=engine.mirror(each.board)) for each in boards)
    alone = [value.values(boards[row : row + 1])[0] for row in range(len(boards))]
    assert value.values(boards).tolist() == alone == value.values(images).tolist()


@pytest.mark.exact
def test_the_fullest_boards_and_overflowing_sums_are_valued_alike_in_any_order():
    random, network = np.random.default_rng(3), untrained()
    wild = random.integers(-(2**15), 2**15, network.table.shape, np.int16)
    value = LearnedValue([network._replace(table=wild, dense=network.dense // 64)])
    boards = Positions(pack_cells(random.integers(1, 8, (150, 7, 7))))  # every cell has three codes
    boards.countdowns[:] = random.integers(1, 6, len(boards))
    alone = np.array([value.values(boards[row : row + 1])[0] for row in range(len(boards))])
    rows = random.integers(0, len(boards), 1100)  # more than two chunks
    assert len(set(alone)) > 20
    assert value.values(boards[rows]).tolist() == alone[rows].tolist()
    assert value.values(boards[:0]).shape == (0,)


def test_evaluators_of_one_network_share_a_table_that_goes_with_it():
    network = untrained()
    table = weakref.ref(in_bands(network)[0])
    assert in_bands(network)[0] is table()
    del network
    assert table() is None


def test_the_shipped_model_beats_fair_d2_one_move_deep():
    learned, fair = (
        [game.score for _, game in sorted(play(each.build(RULES), range(128))[0].items())]
        for each in (LearnedSettings(), FairSettings(depth=2))
    )
    assert stats.ttest_rel(learned, fair, alternative="greater").pvalue < 0.01


def test_a_model_survives_its_file(tmp_path):
    model = Model([untrained(), untrained(seed=1)], {"why": "a test"})
    loaded = load_model(saved(tmp_path, model))
    assert (loaded.hash, loaded.recipe) == (model.hash, model.recipe)
    values = [LearnedValue([each]).values(BATCH) for each in model.networks]
    assert LearnedValue(loaded.networks).values(BATCH) == pytest.approx(np.mean(values, axis=0))


def test_settings_keep_their_model_when_its_file_is_replaced(tmp_path):
    first, second = Model([untrained()]), Model([untrained(128)])
    settings = LearnedSettings(model=saved(tmp_path, first))
    assert LearnedSettings(model=saved(tmp_path, second)).loaded.hash == second.hash
    assert settings.loaded.hash == first.hash


def repacked(model, about=(), **arrays):
    with np.load(io.BytesIO(model.to_bytes())) as archive:
        contents = dict(archive)
    text = json.dumps(json.loads(contents["about"].tobytes()) | dict(about)).encode()
    np.savez(file := io.BytesIO(), **contents | {"about": np.frombuffer(text, np.uint8)} | arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (lambda model: b"", "not a drop7 model"),
        (lambda model: model.to_bytes()[:-200], "not a drop7 model"),
        (lambda model: repacked(model, {"format": 2}), "upgrade drop7"),
        (lambda model: repacked(model, {"architecture": "tuples"}), "architecture, 'tuples'"),
        (lambda model: repacked(model, skip=np.ones((1, 64), np.int16)), "do not match its hash"),
        (lambda model: repacked(model, skip=np.array([print])), "not a drop7 model"),
        (
            lambda model: Model([untrained()._replace(table=np.ones((9, 64), "i2"))]).to_bytes(),
            "shape",
        ),
    ],
)
def test_a_bad_model_file_is_refused_with_the_cause(tmp_path, content, problem):
    (tmp_path / "bad.npz").write_bytes(content(Model([untrained()])))
    with pytest.raises(SettingError, match=problem) as raised:
        LearnedSettings(model=str(tmp_path / "bad.npz"))
    assert raised.value.setting == "model"


def test_a_model_that_names_no_architecture_is_saved_with_one_and_keeps_its_hash(tmp_path):
    def about(file):
        with np.load(file) as archive:
            return json.loads(archive["about"].tobytes())

    old = about(Path(learned.__file__).with_name("weights") / "value_v1.npz")
    (tmp_path / "new.npz").write_bytes(load_model("value_v1").to_bytes())
    assert "architecture" not in old
    assert about(tmp_path / "new.npz") == old | {"architecture": "symmetric_cells_v1"}
    assert load_model(str(tmp_path / "new.npz")).hash == old["hash"]


def test_a_missing_model_is_refused_with_the_shipped_names():
    with pytest.raises(SettingError, match=r"No such file.*value_v1"):
        LearnedSettings(model="value_v0")


def test_a_conservative_policy_switches_to_the_best_lower_bound_above_its_threshold(tmp_path):
    networks = [untrained(seed=seed) for seed in range(3)]
    settings = ConservativeSettings(
        model=saved(tmp_path, Model(networks)), base=CentreSettings(), confidence=0.7, threshold=50
    )
    columns, proposed = (each.build(RULES).choose(BATCH) for each in (settings, settings.base))
    values = np.array(
        [search_over([n], RULES).decide(BATCH, reasons=True).reasons["values"] for n in networks]
    )
    gains = values - values[:, range(len(BATCH)), proposed][..., None]
    bounds = np.nan_to_num(gains.mean(axis=0) - stats.t.ppf(0.7, 2) * stats.sem(gains), nan=0)
    assert columns.tolist() == np.where(bounds.max(1) > 50, bounds.argmax(1), proposed).tolist()
    assert 0 < np.sum(columns != proposed) < len(BATCH)


def test_a_conservative_policy_needs_an_ensemble():
    with pytest.raises(SettingError, match="one network"):
        ConservativeSettings(model="value_v1", base=CentreSettings())


def test_shipped_weights_are_never_replaced():
    assert {name: load_model(name).hash for name in shipped_models()} == {
        "ensemble_v1": "8598cdbd8543c853b7e5fd81d7b98e7c1b095d986689960e269a6c4fb46fe004",
        "value_v1": "f7082fe4bbf3e4da6a0b73ac6382d0df39df1715d42999914c817dff75455b8b",
        "value_v2": "bce95ea9ba69b701a6611d44e1ad532d83d7abdc9b5ac926f6f8c18fae7ef30c",
        "value_v3": "ad433b692aaad0d5d8e585252929e5b8b7a66373f1b0b5c4237ac7befc5446e6",
    }
