import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from drop7 import SettingError
from experiments import RunError
from experiments.config.schema import Seeds
from experiments.storage import game_store as store
from experiments.storage.fingerprint import Fingerprint
from experiments.storage.game_store import ArmRows, GameStore

MINE = Fingerprint(games="games", player="player")


def rows(seeds, bonus=0):
    seeds = np.array(seeds, np.uint32)
    columns = np.array([str(seed % 7) * (1 + seed % 3) for seed in seeds.tolist()], object)
    return {"seed": seeds, "score": seeds.astype(np.int64) * 10 + bonus, "columns": columns}


def read(folder, seeds, fingerprint=MINE):
    found = ArmRows(seeds)
    for chunk in GameStore(folder).read(fingerprint, seeds):
        found.add(chunk)
    return found


def test_games_come_back_in_seed_order_and_only_for_their_fingerprint(tmp_path):
    top = 2**32 - 1
    GameStore(tmp_path).add(MINE, rows([top, 3, top - 2]))
    GameStore(tmp_path).add(MINE, rows([top - 1]))
    found = read(tmp_path, Seeds(top - 2, 3))
    for name, column in rows([top - 2, top - 1, top]).items():
        assert found.rows[name].tolist() == column.tolist()
    assert read(tmp_path, Seeds(top - 2, 3), Fingerprint("other", "player")).count == 0


def test_the_first_stored_game_of_a_seed_stands(tmp_path):
    GameStore(tmp_path).add(MINE, rows([1]))
    GameStore(tmp_path).add(MINE, rows([1, 2], bonus=5))
    found = read(tmp_path, Seeds(1, 3))
    assert found.rows["score"][:2].tolist() == [10, 25]
    assert (found.missing_seeds().tolist(), found.unbroken()) == ([3], 2)


def test_a_player_has_seen_its_seeds_whatever_the_source(tmp_path):
    store = GameStore(tmp_path)
    store.add(MINE, rows([10, 20]))
    assert store.has_seen(Fingerprint("edited", "player"), Seeds(20, 5))
    assert not store.has_seen(MINE, Seeds(11, 9))
    assert not store.has_seen(Fingerprint("other", "other"), Seeds(10, 11))


def test_writers_can_share_a_new_store(tmp_path):
    with ThreadPoolExecutor(8) as writers:
        list(writers.map(lambda seed: GameStore(tmp_path).add(MINE, rows([seed])), range(24)))
    assert read(tmp_path, Seeds(0, 24)).count == 24


def test_a_newer_store_is_refused(tmp_path):
    with closing(sqlite3.connect(GameStore(tmp_path).path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(SettingError, match="has format 99"):
        GameStore(tmp_path)


def test_a_damaged_store_is_reported_and_left_alone(tmp_path):
    (tmp_path / "games.db").write_text("not a database" * 100)
    with pytest.raises(RunError, match=r"games\.db is damaged"):
        GameStore(tmp_path)
    assert (tmp_path / "games.db").read_text() == "not a database" * 100


def test_any_flipped_bit_in_a_chunk_is_noticed_or_harmless():
    rows = {"seed": np.arange(3), "score": np.arange(3), "columns": np.array(list("123"), object)}
    data = store._pack(rows)
    for at in range(len(data)):
        found = store._unpack(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        assert found is None or {k: v.tolist() for k, v in found.items()} == {
            k: v.tolist() for k, v in rows.items()
        }


@pytest.mark.slow
@pytest.mark.parametrize("reuse", ["true", "false"])
def test_a_damaged_chunk_is_set_aside_and_its_games_are_played_again(run, reuse):
    [first] = run("--json").summaries
    with closing(sqlite3.connect("results/games.db")) as database, database:
        [(data,)] = database.execute("SELECT games FROM chunks WHERE rowid = 1")
        flipped = data[:200] + bytes([data[200] ^ 1]) + data[201:]
        database.execute("UPDATE chunks SET games = ? WHERE rowid = 1", (flipped,))
    mended, again = run("--json", f"reuse={reuse}"), run("--json")
    assert "set aside" in mended.err and "set aside" not in again.err
    assert mended.summaries[0]["paired"] == first["paired"]
    assert mended.summaries[0]["games_played"] > 0 == again.summaries[0]["games_played"]
