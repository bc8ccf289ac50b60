import json
import shlex
import shutil
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from experiments import records, run_audit
from experiments.config.load import Request
from experiments.kinds.audit.queries import QueryRunner, RecheckQuery
from experiments.kinds.audit.record import Audit
from experiments.kinds.audit.settings import load_audit
from experiments.playing.observer import Observer
from experiments.storage.watching import Revision
from tests.experiments.mlflow_tables import stored_runs
from tests.experiments.pages import check_readable
from tests.experiments.processes import ROOT, started, wait_for
from tests.formats import SAMPLES
from tests.samples import shipped

pytestmark = pytest.mark.slow

SMALL = ("seeds.games=6", "audit.positions=60", "audit.judge.tapes=14", "audit.judge.horizon=2")
SMALL += ("tracking.enabled=false", "workers=1")
CHEAP = ("candidate.tapes=14", "candidate.horizon=2")


@pytest.fixture
def audit(command):
    def audited(*words):
        done = command("audit", *SMALL, *words, "--json")
        assert done.status == 0, done.err
        return done.summaries

    return audited


@pytest.fixture
def asked(monkeypatch):
    """The role of the query of each row computed in this process, but for a second judgement."""
    roles, compute = [], QueryRunner.__call__

    def counted(self, task):
        if not isinstance(query := self._queries[task[0]], RecheckQuery):
            roles.extend([query.role] * len(task[1]))
        return compute(self, task)

    monkeypatch.setattr(QueryRunner, "__call__", counted)
    return roles


def untimed(summaries):
    return [(each["audit"] | {"ms_per_move": 0}, each["worst"]) for each in summaries]


def test_a_policy_audited_against_itself_gains_exactly_nothing(audit, asked):
    words = *CHEAP, "baseline=rollout", "baseline.tapes=14", "baseline.horizon=2"
    found = audit(*words, "audit.scope=switches")[0]["audit"]
    assert [found[key] for key in ("gain", "gain_lower", "gain_upper", "switch_rate")] == [0] * 4
    assert "judge" not in asked


@pytest.mark.parametrize(
    ("words", "baseline"),
    [
        (["candidate=conservative"], "fair D1"),
        (["candidate=early_rollout", "candidate.horizon=2"], "fair D1"),
        (["candidate=random", "audit.player=centre"], "centre"),
    ],
)
def test_the_baseline_is_the_base_or_the_continuation_or_the_player(audit, words, baseline):
    assert audit(*words)[0]["policies"]["baseline"] == baseline


def test_a_weak_policy_loses_with_or_without_values_of_its_own(audit):
    blind, search = audit("-m", "candidate=random,expectiminimax", "seeds.games=24")
    assert blind["audit"]["gain_upper"] < 0 < blind["audit"]["regret_lower"]
    assert blind["audit"]["predicted_per_switch"] is None
    assert search["audit"]["predicted_per_switch"] > 0 > search["audit"]["gain"]


def test_judging_only_the_switches_gives_the_same_gain_for_less(audit, asked):
    few = audit(*CHEAP, "audit.scope=switches")[0]["audit"]
    assert asked.count("judge") == 2 * few["switches"] > 0
    whole = audit(*CHEAP, "reuse=false")[0]["audit"]
    same = ("gain", "gain_lower", "wrong_switch_rate", "switch_bound_held")
    assert [few[key] for key in same] == [whole[key] for key in same]
    assert few["regret"] is None and whole["regret"] is not None


def test_a_later_audit_pays_only_for_what_is_new(audit, asked):
    audit(*CHEAP)
    asked.clear()
    audit("candidate=centre")
    assert set(asked) == {"candidate"}
    asked.clear()
    grown = audit(*CHEAP, "audit.positions=70")
    assert asked.count("candidate") == 10 < asked.count("judge") <= 70
    assert untimed(grown) == untimed(audit(*CHEAP, "audit.positions=70", "results_dir=other"))


def test_a_sweeps_gap_is_the_audit_of_one_variant_over_the_best(audit):
    worse, best = audit("-m", "candidate=centre,learned", "baseline=random", "audit.scope=switches")
    direct = audit("candidate=centre", "baseline=learned")[0]["audit"]
    assert best["audit"]["gap"] == best["audit"]["differs_from_best"] == 0
    assert [worse["audit"][key] for key in ("gap", "gap_error", "differs_from_best")] == [
        direct[key] for key in ("gain", "gain_error", "switch_rate")
    ]
    assert worse["audit"]["gap_upper"] > direct["gain_upper"]  # either could have been the best


def test_the_figures_are_the_same_on_two_workers_and_on_dask(audit, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone = untimed(audit(*CHEAP))
    assert untimed(audit(*CHEAP, "workers=2", "results_dir=two")) == alone
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    Path("two/audits.db").unlink()
    with distributed.LocalCluster(n_workers=1, local_directory=tmp_path, **options) as cluster:
        words = "backend=dask", f"backend.address={cluster.scheduler_address}", "results_dir=two"
        assert untimed(audit(*CHEAP, *words)) == alone


def test_a_killed_audit_carries_on_from_what_it_stored(audit, asked, tmp_path):
    Path("slow.py").write_text(
        "import os, time\n"
        "def pick(position):\n"
        "    while os.path.exists('results/audits.db') and os.path.exists('hold'): time.sleep(.1)\n"
        "    return position.legal_columns[0]\n"
    )
    words = "audit.judge.continuation=python", "audit.judge.continuation.target=slow.py:pick"

    def stored():
        address = "file:results/audits.db?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as store:
            return store.execute("SELECT count(*) FROM outputs").fetchone()[0]
        return 0

    Path("hold").touch()
    with started("-m", "experiments", "audit", *SMALL, *CHEAP, *words, cwd=tmp_path):
        wait_for(lambda: stored() >= 2 * 58)  # both arms have chosen, and the judge is held
    assert not Path("results/audits").exists()
    Path("hold").unlink()
    resumed = audit(*CHEAP, *words)
    assert "candidate" not in asked
    assert untimed(resumed) == untimed(audit(*CHEAP, *words, "results_dir=other"))


@pytest.mark.parametrize("is_tracked", [True, False])
def test_stored_choices_are_not_reused_once_a_users_code_reads_otherwise(
    command, monkeypatch, is_tracked
):
    if not is_tracked:
        monkeypatch.setattr(Revision, "record", lambda *_: None)
    source = "import os\ndef pick(position): return position.legal_columns[int(os.environ['AT'])]"
    Path("mine.py").write_text(source)
    words = "audit", *SMALL, "candidate=python", "candidate.target=mine.py:pick", "--json"
    monkeypatch.setenv("AT", "0")
    command(*words)
    monkeypatch.setenv("AT", "-1")
    changed = command(*words)
    assert ("contradicts its stored results" in changed.err) != is_tracked
    assert untimed(changed.summaries) == untimed(command(*words, "results_dir=other").summaries)


def printed(command, line, *more):
    done = command(*shlex.split(line)[1:], *more, "--json")
    assert done.status == 0, done.err
    return done.summaries[0]


def test_the_page_is_readable_and_its_commands_explain_the_decisions(audit, command, open_page):
    words = "candidate.base=fair", "candidate.base.depth=1", "candidate.switch.guards=[clears]"
    sweep = audit("-m", *CHEAP, *words, "candidate.switch.confidence=0.6,0.9", "name=<b>x</b>")
    page = open_page(Path(sweep[0]["audit_dir"], "report.html"))
    check_readable(page, 390)
    assert page.inner_text("h1") == "<b>x</b>"
    assert page.locator("svg").count() == 7
    decisions = [decision for each in sweep for decision in each["worst"]]
    assert decisions
    commands = {each[key] for each in decisions for key in ("command", "candidate_command")}
    assert commands < set(page.locator("pre").all_text_contents())
    for decision in decisions[::2]:
        own = printed(command, decision["candidate_command"])
        assert own["column"] == decision["column"]
        assert own["base_column"] == decision["baseline_column"]
        values = printed(command, decision["command"])["reasons"]["values"]
        loss = values[decision["better_column"]] - values[decision["column"]]
        assert loss == pytest.approx(decision["loss"])


@pytest.mark.parametrize(
    "judge",
    [
        ["audit.judge=rollout", "audit.judge.tapes=20", "audit.judge.horizon=2"],
        ["audit.judge.second_move=fair", "audit.judge.second_move.depth=1"],
        ["audit.judge.tail=none", "audit.judge.continuation=fair", "rules.level_bonus=7000"],
    ],
)
def test_a_worst_decisions_command_shows_the_values_of_any_judge(audit, command, judge):
    cheap = ["audit.judge.continuation.depth=1", "audit.scope=switches"]
    worst = audit("candidate=random", *judge, *cheap)[0]["worst"][0]
    values = printed(command, worst["command"])["reasons"]["values"]
    assert values[worst["better_column"]] - values[worst["column"]] == pytest.approx(worst["loss"])


def test_a_variant_has_its_files_number_and_a_command_confirms_the_winner(audit, command):
    sweep = audit("-m", "candidate=centre,learned,random", "baseline=random")
    view = Audit.open(folder := Path(sweep[0]["audit_dir"])).view()
    assert view.tables[0].rows[0][:2] == ["#2", "learned"]
    for number, policy, *_ in view.tables[0].rows:
        config = yaml.safe_load((folder / f"config-{number[1:]}.yaml").read_text())
        assert config["candidate"]["policy"].startswith(policy)
    assert {each["confirm"] for each in sweep} == {view.confirm}
    run = printed(command, view.confirm, *SMALL[-2:])
    assert run["preregistered"] and run["seeds"]["start"] != "0x22000000"
    assert run["seeds"]["games"] == 6 and run["paired"]["score_diff"] > 100_000


def test_a_variant_that_fails_is_reported_and_the_others_are_judged(audit, command):
    Path("mine.py").write_text(
        "def pick(position, most):\n"
        "    assert position.board.count('8') <= most, 'too gray'\n"
        "    return position.legal_columns[0]\n"
    )
    words = "candidate=python", "candidate.target=mine.py:pick"
    done = command("audit", "-m", *SMALL, *words, "candidate.args.most=21,49", "--json")
    [judged] = done.summaries
    assert done.status == 1 and "too gray" in done.err and judged["config"] == "config-2.yaml"
    assert list(Audit.open(Path(judged["audit_dir"])).view().failed) == ["#1 args.most=21"]
    assert untimed([judged])[0][0] == untimed(audit(*words, "candidate.args.most=49"))[0][0]


def test_a_sweep_from_python_may_have_a_function_among_its_policies(audit):
    def leftmost(position):
        return position.legal_columns[0]

    record = run_audit(*SMALL, sweep={"candidate": [leftmost, "centre"]})
    gains = dict(record.table()[["candidate", "gain"]].to_numpy())
    assert gains["centre"] == audit("candidate=centre")[0]["audit"]["gain"] != gains["leftmost"]
    worst = record.summary["variants"][0]["worst"][0]
    assert worst["command"] and worst["candidate_command"] is None


def test_a_sweep_reproduces_from_nothing_and_a_false_figure_does_not(audit, asked):
    record = Audit.open(Path(audit("-m", *CHEAP, "candidate.salt=1,2")[0]["audit_dir"]))
    first, asked[:] = list(asked), []
    assert records.prepare(record, ["workers=1"], Observer())().matches
    assert sorted(asked) == sorted(first)
    record.summary["variants"][1]["audit"]["gap_lower"] = 1.5
    again = records.prepare(record, ["workers=1"], Observer())()
    assert [row["figure"] for row in again.rows if not row["same"]] == ["#2 gap_lower"]


def test_released_audits_open_reproduce_and_compare_with_new_ones(audit, command):
    [folder] = SAMPLES.glob("2/audits/*/")
    old, new = Audit.open(folder), Audit.open(Path(audit(*CHEAP)[0]["audit_dir"]))
    again = records.prepare(old, ["workers=1"], Observer())()
    assert again.matches and {"#1 gain", "#2 gain_error", "#1 gap"} < old.figures().keys()
    confirmed = printed(command, old.view().confirm, "results_dir=own", *SMALL[-2:])
    assert confirmed["audit"]["games"] == 4
    both = records.compare([old, new], pytest.fail)
    gains = [*old.table()["gain"], *new.table()["gain"]]
    assert list(both.table()["gain"]) == sorted(gains, reverse=True) and "cost" in both.charts()
    assert [each.tone for each in both.conclusion] == ["caveat"] * 2  # other samples; old bounds
    for finding in (ROOT / "results/findings/audits").iterdir():
        view = Audit.open(finding).view()
        assert len(view.rows) == len(list(finding.glob("config*.yaml"))) and view._repr_html_()


def test_the_worst_decisions_are_those_that_still_lose_on_new_tapes(audit, command):
    noisy = "audit.judge.tapes=2", "audit.judge.horizon=4", "audit.scope=switches"
    twins = *CHEAP, "baseline=rollout", "baseline.tapes=14", "baseline.horizon=2", "baseline.salt=1"
    [close] = audit(*twins, *noisy, "audit.positions=500")
    assert close["audit"]["wrong_switch_rate"] * close["audit"]["switches"] > 10
    assert len(close["worst"]) <= 2
    for each in close["worst"]:
        sure = printed(command, each["command"], "policy.tapes=980", "policy.block=49")["reasons"]
        assert sure["values"][each["better_column"]] > sure["values"][each["column"]]
    losses = [each["loss"] for each in audit("candidate=random")[0]["worst"]]
    assert len(losses) == 5 and losses == sorted(losses, reverse=True) and min(losses) > 1000


@pytest.mark.parametrize(
    ("words", "models"),
    [
        (["candidate=rollout"], ["value_v1"] * 2),
        (["candidate=champion_v2", "audit.judge.tapes=14"], ["value_v2"] * 2),
        (["candidate=rollout,champion_fast_v3,champion_fast_v2"], ["value_v3"] * 2),
        (["baseline=learned_v2"], ["value_v2"] * 2),
        (["candidate=champion", "audit.judge=judge"], ["value_v1"] * 2),
        (["candidate=champion", "audit.judge.continuation=learned_v1"], ["value_v1"] * 2),
        (["candidate=rollout", "audit.judge.tail.model=value_v2"], ["value_v1", "value_v2"]),
    ],
)
def test_the_default_judge_has_a_network_that_suits_the_policies(words, models):
    variant = load_audit(Request(None, words, multirun=True)).variants[0]
    judge, written = variant.config.audit.judge, variant.resolved["audit"]["judge"]
    assert [judge.continuation.model, judge.tail.model] == models
    assert [written[part]["model"] for part in ("continuation", "tail")] == models
    assert "auto" not in json.dumps(written)


PLANNER = "candidate=champion_fast_v3 candidate.second_move=rollout"


@pytest.mark.parametrize(
    ("words", "planner"),
    [
        (PLANNER, "champion_fast_v3"),
        ("baseline=champion_fast_v3 baseline.second_move=rollout", "champion_fast_v3"),
        ("candidate.second_move=none,champion_fast_v1", "champion_fast_v1"),
        ("candidate=champion_fast_v3", None),  # its second move only samples more reveals
        ("candidate=champion_v3", None),
        (f"{PLANNER} audit.judge.second_move=none", None),
        (f"{PLANNER} audit.judge.continuation=learned_v3", None),
        (f"{PLANNER} audit.judge=judge", None),
    ],
)
def test_the_default_judge_plans_on_tapes_of_its_own_if_a_policy_plans(words, planner):
    for variant in load_audit(Request(None, words.split(), multirun=True)).variants:
        plan = variant.config.audit.half_judge.second_move
        written = variant.resolved["audit"]["judge"].get("second_move")
        assert (written and written["policy"]) == planner
        if planner:
            assert plan.salt != 0 and replace(plan, salt=0) == shipped(planner)
        else:
            assert plan is None


def test_a_runs_file_is_audited_with_a_warning_of_what_has_no_effect(command):
    Path("gated.yaml").write_text("gate: better\ncandidate: centre")
    done = command("audit", "gated.yaml", *SMALL)
    assert done.status == 0 and "gate has no effect" in done.err


def test_a_flipped_bit_in_the_store_is_noticed_and_that_column_judged_again(audit, command, asked):
    sound, store = audit(*CHEAP), Path("results/audits.db")
    with closing(sqlite3.connect(store)) as database:
        rows = database.execute("SELECT input, output FROM outputs").fetchall()
    given, output = next(row for row in rows if len(row[1]) == 24)  # of the judge
    damaged = output[:6] + bytes([output[6] ^ 16]) + output[7:]
    store.write_bytes(store.read_bytes().replace(given + output, given + damaged))
    asked.clear()
    again = command("audit", *SMALL, *CHEAP, "--json")
    assert "had 1 damaged result of the judge" in again.err and len(asked) <= 1
    assert untimed(again.summaries) == untimed(sound)
    assert "damaged" not in command("audit", *SMALL, *CHEAP).err


def test_a_released_store_opens_and_a_newer_one_is_refused(audit, command):
    Path("results").mkdir()
    store = shutil.copy(SAMPLES / "2/audits.db", "results")
    assert untimed(audit(*CHEAP)) == untimed(audit(*CHEAP, "results_dir=other"))
    with closing(sqlite3.connect(store)) as database:
        assert database.execute("SELECT count(*) FROM answers").fetchone()[0] > 0
        database.execute("PRAGMA user_version = 99")
    done = command("audit", *SMALL, *CHEAP)
    assert done.status == 2 and "upgrade drop7" in done.err


def test_a_limit_on_file_sizes_is_named_and_the_store_stays_sound(audit, command):
    resource = pytest.importorskip("resource")
    audit(*CHEAP)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (Path("results/audits.db").stat().st_size, limits[1]))
    try:
        done = command("audit", *SMALL, *CHEAP, "audit.positions=200")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert done.status and "ulimit -f" in done.err and "delete" not in done.err
    assert audit(*CHEAP, "audit.positions=200")[0]["audit"]["positions"] == 200


def test_a_repeated_audit_keeps_its_folder_unless_that_is_damaged(audit, command):
    file = Path(audit(*CHEAP)[0]["audit_dir"], "audit.json")
    saved = file.read_text()
    audit(*CHEAP)
    assert file.read_text() == saved
    file.write_text(saved.replace('"positions": 60', '"positions": 61'))
    assert "has a damaged audit.json" in command("audit", *SMALL, *CHEAP).err
    assert Audit.open(file.parent).table()["positions"][0] == 60


def test_a_saved_variant_repeats_and_syncs_to_mlflow(audit, command, tmp_path):
    sweep = audit("-m", "candidate=centre,random")
    again = command("audit", Path(sweep[1]["audit_dir"], "config-2.yaml"), *SMALL[-2:], "--json")
    assert again.summaries[0]["audit"]["gain"] == sweep[1]["audit"]["gain"]
    assert "2 logged" in command("sync").out
    runs = {run["name"]: run for run in stored_runs(tmp_path / "results", "drop7 audits")}
    child = runs["candidate=random"]
    assert len(runs) == 3  # the repeat has its sweep's name
    assert child["latest_metrics"]["answer/gain"] == pytest.approx(sweep[1]["audit"]["gain"], abs=1)
    assert child["latest_metrics"]["audit/gain"] == sweep[1]["audit"]["gain"]
    assert "mlflow.parentRunId" in child["tags"]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("seeds.start=0x7CFFFFFE", "protected seeds"),
        ("seeds.start=0xD7000000", "final seeds"),
        ("audit.judge=fair", "audit.judge: must be a rollout policy"),
        ("audit.judge.tapes=49", "audit.judge.tapes: must be even"),
        ("audit.positions=0", "audit.positions"),
        ("audit.scop=all", "did you mean audit.scope"),
        ("gate=better", "gate: would have no effect"),
        ("luck_adjust=true", "luck_adjust: would have no effect"),
        ("luck.discs=0.5", "luck.discs: would have no effect"),
        ("audit.judge.race.rounds=3", "audit.judge.race.rounds: would have no effect"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(command, word, message):
    done = command("audit", word)
    assert (done.status, Path("results").exists()) == (2, False)
    assert message in done.err


def test_a_results_dir_that_cannot_be_made_is_refused(command, monkeypatch):
    def mkdir(path, *_, **__):
        raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(Path, "mkdir", mkdir)
    done = command("audit", *SMALL)
    assert done.status == 2 and "results_dir: cannot make" in done.err
