import json
import random
import shutil
from pathlib import Path

import pytest

import experiments
from drop7 import SettingError
from experiments import seeds
from experiments.kinds.run import playthrough
from experiments.seeds import TAKEN, SeedBlock, fresh_block, refuse_reserved
from experiments.storage.game_store import GameStore
from experiments.storage.ledger import Ledger
from tests.experiments.kinds.run.unhashed import unhash

PROTECTED, SECOND, FINAL = (
    f"seeds.start={start:#x}" for start in (0x7D << 24, 0x7D000100, 0xD7 << 24)
)
ALONE = ("baseline=none", "seeds.games=256")


def listed(command):
    return {(each["start"], each["games"]): each for each in command("seeds", "--json").summaries}


@pytest.fixture
def stage(run, monkeypatch):
    """Runs a stage. No policy scores a million, so the scores are scaled to make one that does."""
    collect = playthrough.play_arms
    monkeypatch.setattr(  # 100,000 resamples would be most of these tests' time
        "experiments.statistics.summary.bootstrap_bounds",
        lambda samples, *_: [(float(each.mean()),) * 2 for each in samples],
    )

    def staged(*words, scale=20):
        def scaled(*arguments):
            games, reused = collect(*arguments)
            games = {arm: rows | {"score": scale * rows["score"]} for arm, rows in games.items()}
            return games, reused

        monkeypatch.setattr(playthrough, "play_arms", scaled)
        return run(*ALONE, "gate=million", *words, "--json")

    return staged


@pytest.fixture
def qualify(stage, command):
    def qualified(*words, scale=20):
        fresh = command("seeds", "--fresh", 256).out.split()
        return verdict(stage("gate=million_qualify", *fresh, *words, scale=scale))

    return qualified


def verdict(done):
    assert done.status == 0, done.err
    return done.summaries[0]["verdict"]


def refusal(done):
    assert (done.status, done.out) == (2, "")
    return done.err


@pytest.mark.parametrize("first", [0x7D000000, 0xD7000000])
def test_exactly_the_two_top_bytes_are_reserved(first):
    refuse_reserved(first - 8, 8)
    refuse_reserved(first + 2**24)
    for seed, games in ((first, 1), (first + 2**24 - 1, 1), (first - 8, 9), (first - 1, 2**25)):
        with pytest.raises(SettingError, match="million-point protocol"):
            refuse_reserved(seed, games)


@pytest.mark.parametrize(
    "words",
    [
        f"run {PROTECTED}",
        f"run {FINAL} gate=better",
        "run seeds.start=0x7cffffff",
        "run -m seeds.start=1,0x7d010000",
        f"run {PROTECTED} gate=million baseline=none",
        f"run {FINAL} gate=million baseline=none",
        f"plan {PROTECTED}",
    ],
)
def test_reserved_seeds_are_refused_and_nothing_is_written(command, words):
    assert "seeds.start" in refusal(command(*words.split()))
    assert not list(Path().iterdir())


def test_python_is_refused_reserved_seeds_too(tmp_path):
    with pytest.raises(SettingError, match="protected"):
        experiments.run_experiment(PROTECTED, results_dir=tmp_path)


def test_a_fresh_block_avoids_all_that_is_used_or_taken():
    used = [SeedBlock(0x12000000, 0x90000000)]
    for _ in range(50):
        block = fresh_block(5_000_000, used)
        assert not any(map(block.overlaps, (*TAKEN, *used)))
    with pytest.raises(SettingError, match="no fresh block"):
        fresh_block(1, [SeedBlock(0, 2**32)])


def test_new_ledgers_hand_out_different_blocks(tmp_path):
    assert len({Ledger(tmp_path / name).hand_out(256, "") for name in "abc"}) == 3


def test_a_colleague_never_confirms_a_winner_on_the_seeds_that_picked_it(run, command, monkeypatch):
    [picked] = run("seeds.start=fresh", "gate=better", "--json").summaries
    monkeypatch.setattr(seeds, "_random", random.Random(0))  # their first draw is the same block
    words = ("seeds.start=fresh", "results_dir=theirs", "tracking.enabled=false", "--json")
    [confirmed] = command("run", Path(picked["run_dir"], "config.yaml"), *words).summaries
    assert abs(int(confirmed["seeds"]["start"], 16) - int(picked["seeds"]["start"], 16)) >= 8


@pytest.mark.slow
def test_the_ledger_knows_every_use_and_hands_out_no_seed_twice(run, command):
    run("seeds.start=0x12000000", "name=ungated")
    run("seeds.start=0x12000100", "gate=better")
    command("plan", "candidate=random", "baseline=centre", "--pilot", 4)
    first = command("seeds", "--fresh", 300, "--note", "mine\x1b").out
    start = first.removeprefix("seeds.start=").removesuffix(" seeds.games=300\n")
    second = json.loads(command("seeds", "--fresh", 1, "--json").out)
    run(*first.split())
    assert {key: each["played"] for key, each in listed(command).items()} == {
        ("0x12000000", 8): True,
        ("0x12000100", 8): True,
        ("0x25000000", 4): True,
        (start, 300): True,
        (second["start"], 1): False,
    }
    assert "run ungated" in (table := command("seeds").out) and "mine\\x1b" in table


def test_reproducing_a_run_from_elsewhere_spends_its_seeds(run, command):
    (theirs,) = run("seeds.start=0x12000000", "results_dir=theirs", "--json").summaries
    command("reproduce", theirs["run_dir"], "tracking.enabled=false")
    assert listed(command)["0x12000000", 8]["played"]


@pytest.mark.parametrize("words", ["--fresh 0", "--fresh x", "256", "--note x", "workers=2"])
def test_seeds_refuses_bad_input(command, words):
    assert refusal(command("seeds", *words.split())).count("\n") == 1


@pytest.mark.slow
def test_the_protocol_opens_each_stage_in_turn_and_once(stage, qualify):
    assert qualify() == qualify("candidate.salt=1") == "pass"
    assert "has passed on a protected block" in refusal(stage(FINAL))
    assert "starts at 0x7d000000" in refusal(stage(SECOND))
    assert verdict(stage(PROTECTED)) == "pass"
    assert "has had its protected block" in refusal(stage(SECOND))
    assert "starts at 0x7d000100" in refusal(stage(PROTECTED, "candidate.salt=1"))
    assert verdict(stage(SECOND, "candidate.salt=1")) == "pass"
    assert "has passed on a protected block" in refusal(stage(FINAL, "candidate.salt=2"))
    assert verdict(stage(FINAL)) == "pass"
    assert "never open again" in refusal(stage(FINAL, "candidate.salt=1"))
    assert "only the million-point protocol" in refusal(stage(FINAL, "gate=none"))


def test_a_failure_opens_nothing(stage, qualify):
    assert qualify(scale=1) == "fail"
    assert "has passed gate=million_qualify" in refusal(stage(PROTECTED))
    assert (qualify(), verdict(stage(PROTECTED, scale=1))) == ("pass", "fail")
    assert "(fail), and gets no other" in refusal(stage(SECOND))
    assert "has passed on a protected block" in refusal(stage(FINAL))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gate=million_qualify seeds.start=0x120000ff", "needs fresh seeds"),
        ("gate=million_qualify seeds.start=0xa51d1000", "needs fresh seeds"),
        (f"{PROTECTED} seeds.games=512", "has 256 games"),
        (f"{PROTECTED} rules.max_moves=100", "default rules"),
        (f"{PROTECTED} baseline=centre", "baseline=fair or none"),
        (f"{PROTECTED} -m candidate.salt=0,1", "no sweep"),
    ],
)
def test_a_stage_is_refused_on_other_terms(run, stage, qualify, words, message):
    run("seeds.start=0x120000f8")
    qualify()
    assert message in refusal(stage(*words.split()))


def test_an_interrupted_stage_resumes_and_cannot_be_swapped_for_another(
    stage, qualify, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    qualify()
    with monkeypatch.context() as patch:
        patch.setattr(GameStore, "add", interrupt)
        assert stage(PROTECTED).status == 130
    assert "unfinished" in refusal(stage(SECOND))
    (resumed,) = stage(PROTECTED).summaries
    assert (resumed["verdict"], resumed["preregistered"]) == ("pass", True)


def test_a_reproduction_opens_no_seed(stage, qualify, command):
    qualify()
    folder = Path(stage(PROTECTED).summaries[0]["run_dir"])
    config = unhash(shutil.copytree(folder, "edited")) / "config.yaml"
    config.write_text(config.read_text().replace("0x7d000000", "0xd7000000"))
    assert command("reproduce", folder, "tracking.enabled=false").status == 0
    for words in ([folder, "results_dir=other"], ["edited"]):
        assert "a reproduction opens none" in refusal(command("reproduce", *words))
