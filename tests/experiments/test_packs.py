"""A study is packed in one folder, and checked, compared and grown in another."""

import json
import os
import shutil
import sys
import zipfile
from contextlib import chdir
from pathlib import Path

import pytest
import yaml

import experiments
from experiments import cli
from experiments.storage import pack as packs
from experiments.storage.record import file_hash, summary_text

WHERE = ("workers=1", "tracking.enabled=false")
SHORT = ("seeds.games=4", "rules.max_moves=12", *WHERE)
ROLLOUTS = ("candidate=rollout", "candidate.tapes=7", "candidate.horizon=1,2")
JUDGED = ("audit.positions=16", "audit.judge.tapes=4", "audit.judge.horizon=2")
SECRET = "correct-horse-battery"
MINE = """
import os
from pathlib import Path

import helper
import tinylib

BONUS = int((Path(__file__).parent / "bonus.txt").read_text())
WEIGHTS = list(map(int, open("tables/weights.txt").read().split()))
[file for file in Path().iterdir() if file.is_file()]
os.environ.get("MY_TOKEN")
for private in (".env", os.path.expanduser("~/login")):
    if os.path.exists(private):
        open(private).read()

def pick(position, shift):
    return [helper.turned(WEIGHTS, column + shift) + BONUS + tinylib.ONE for column in range(7)]
"""
FILES = {
    "mine.py": MINE,
    "helper.py": "def turned(values, at):\n    return values[at % 7]\n",
    "bonus.txt": "3",
    "tables/weights.txt": "3 1 4 1 5 9 2",
    ".env": SECRET,
    "../login": SECRET,
    "diary.txt": SECRET,
    "../site-packages/tinylib.py": "ONE = 1\n",
    "../site-packages/Tiny-1.0.dist-info/METADATA": "Name: Tiny\nVersion: 1.0\n",
    "../site-packages/Tiny-1.0.dist-info/top_level.txt": "tinylib\n",
}


def move_in(home, patch):
    """Become another user, who shares only the compiled kernels."""
    patch.setenv("XDG_CACHE_HOME", os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")))
    patch.setenv("HOME", str(home))
    patch.delenv("XDG_STATE_HOME", raising=False)
    patch.syspath_prepend(home / "site-packages")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A pack of every kind, with a user's own policy. The folder that it was made in is gone."""
    home = tmp_path_factory.mktemp("sender")
    for name, text in FILES.items():
        (home / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "work" / name).write_text(text)
    with chdir(home / "work"), pytest.MonkeyPatch.context() as patch:
        move_in(home, patch)
        patch.setenv("MY_TOKEN", SECRET)
        own = ("candidate=python", "candidate.target=mine.py:pick", "candidate.data=[bonus.txt]")
        experiments.run_sweep(
            "name=own", *own, "candidate.args.shift=0,1", "baseline=centre", *SHORT
        )
        audit = experiments.run_audit("name=judged", *ROLLOUTS, *JUDGED, *SHORT)
        experiments.run_tuning("name=tuned", "tune.budget=5", *ROLLOUTS, *JUDGED, *SHORT)
        assert cli.main(["export", "candidate=learned", "--out", "t.parquet", *SHORT]) == 0
        fit = ("method=fit", "method.data=t.parquet", "width=64", "laps=1", "trial_games=4")
        experiments.run_training("name=fitted", *fit, *SHORT[1:])
        (audit.folder / "notes.txt").write_text(SECRET)
        packed = experiments.pack(["own", audit, "tuned", "fitted"], home / "study.zip")
    shutil.rmtree(home / "work")
    (home / "login").unlink()
    del sys.modules["tinylib"]
    return packed


@pytest.fixture
def colleague(study, command, monkeypatch, tmp_path_factory):
    """The command, in a folder with only the pack, for a user with a later version of Tiny."""
    home = tmp_path_factory.mktemp("colleague")
    shutil.copytree(study.file.parent / "site-packages", home / "site-packages")
    (home / "site-packages/Tiny-1.0.dist-info/METADATA").write_text("Name: Tiny\nVersion: 2.0\n")
    move_in(home, monkeypatch)
    shutil.copy(study.file, ".")
    yield command
    sys.modules.pop("tinylib", None)


@pytest.fixture
def small(run, command):
    """The files of a pack of one run, by their paths."""
    run("name=small", "candidate=learned", "rules.max_moves=5", "workers=1")
    assert command("pack", "small", "--out", "small.zip").status == 0
    shutil.rmtree("results")
    return contents("small.zip")


def contents(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files, name="sent.zip", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return name


def with_config(files, change):
    """A pack whose config was changed by someone who mended all the hashes."""
    [config] = [name for name in files if name.endswith("config.yaml")]
    summary, manifest = (
        config.replace("config.yaml", "summary.json"),
        json.loads(files["pack.json"]),
    )

    def put(name, text):
        (copy := Path(f"edited-{Path(name).name}")).write_text(text)
        files[name], manifest["files"][name] = text, file_hash(copy)

    put(config, yaml.safe_dump(yaml.safe_load(files[config]) | change))
    figures = json.loads(files[summary])
    figures["files"]["config.yaml"] = manifest["files"][config]
    del figures["check"]
    put(summary, summary_text(figures))
    return files | {"pack.json": json.dumps(manifest)}


def is_refused(done, *words):
    return done.status == 2 and done.err.count("\n") == 1 and all(x in done.err for x in words)


@pytest.mark.slow
def test_a_pack_of_every_kind_reproduces_for_a_colleague_who_trusts_its_code(colleague):
    refused = colleague("reproduce", "study.zip", *WHERE)
    assert refused.status == 2 and "--trust" in refused.err
    assert not Path("results/games.db").exists()
    done = colleague("reproduce", "study.zip", "--trust", "--json", *WHERE)
    assert done.status == 0, done.err
    matches = [(each["of"].partition("-")[0], each["matches"]) for each in done.summaries]
    assert matches == [(name, True) for name in ("own", "own", "judged", "tuned", "fitted")]
    assert "made with Tiny 1.0, and you have 2.0" in done.err and "MY_TOKEN" in done.err
    assert sorted(map(str, Path().iterdir())) == ["results", "study.zip"]

    grown = colleague("run", "study.zip/own", "seeds.games=6", "--json", *WHERE).summaries
    assert [x["sweep"]["varied"] for x in grown] == [{"candidate.args.shift": x} for x in (0, 1)]
    assert [x["candidate"]["games"] for x in grown] == [6, 6]
    assert sum(x["games_played"] for x in grown) == 3 * 2  # the reproduction played the others
    assert "files/tables/weights.txt" in experiments.pack("own", "back.zip").manifest.files


@pytest.mark.slow
def test_a_pack_says_what_it_holds_and_holds_nothing_private(study):
    files = contents(study.file)
    assert set(study.table()["path"]) == files.keys() - {"pack.json"}
    assert [name for name in files if name.startswith("files/")] == ["files/tables/weights.txt"]
    assert [name for name, data in files.items() if SECRET.encode() in data] == []
    shown = " ".join(str(block) for block in study.blocks())
    for words in ("bonus.txt, helper.py, mine.py", "tables/weights.txt", ".parquet", "Tiny 1.0"):
        assert words in shown
    named = [each.partition(",")[0].split()[-1] for each in study.manifest.lacking]
    assert named == [".env", "login", "HOME", "MY_TOKEN"]


@pytest.mark.slow
def test_a_missing_package_is_named_before_any_game_and_stops_only_its_own_code(colleague):
    shutil.rmtree(Path.home() / "site-packages")
    for command, what in (("reproduce", "study.zip"), ("run", "study.zip/own")):
        assert is_refused(colleague(command, what, "--trust", *WHERE), "needs Tiny 1.0")
    assert not Path("results/games.db").exists()
    assert experiments.load_runs("study.zip").table().shape[0] == 2
    compared = colleague("compare", "study.zip", "--json")
    assert len(compared.summaries[0]["ranking"]) == 2 and compared.err.count("another kind") == 3
    assert colleague("compare", "study.zip/tuned").status == 0
    assert is_refused(colleague("replay", "study.zip", "0x10000000"), "study.zip/own-")


@pytest.mark.slow
def test_code_that_is_trusted_needs_consent_again_for_other_files(colleague, study):
    files, name = contents("study.zip"), "files/tables/weights.txt"
    assert colleague("plan", next(copies_of_own()), "--sd", "1", "--trust").status == 0
    manifest = json.loads(files["pack.json"])
    Path("w").write_text("0 0 0 0 0 0 1")
    manifest["files"][name] = file_hash(Path("w"))
    zipped(files | {name: "0 0 0 0 0 0 1", "pack.json": json.dumps(manifest)})
    done = colleague("reproduce", "sent.zip", *WHERE)
    assert done.status == 2 and "weights.txt, which you have not run before" in done.err


def copies_of_own():
    return (run.folder / "config.yaml" for run in experiments.load_runs("study.zip"))


@pytest.mark.slow
def test_an_audit_of_a_sweep_is_done_again_from_the_pack(colleague):
    again = experiments.run_audit(*WHERE, file="study.zip/judged")
    assert again.folder.name == experiments.load_run("study.zip/judged").folder.name
    assert list(again.table()["candidate.horizon"].sort_values()) == [1, 2]


def test_a_sweeps_config_makes_the_same_sweep_without_the_files_that_made_it(command):
    Path("conf/policy").mkdir(parents=True)
    Path("conf/policy/quick.yaml").write_text("policy: fair\ndepth: 1\n")
    Path("s.yaml").write_text(
        "defaults: [_self_]\nnotes: cap ${rules.max_moves}\nbaseline: centre\n"
        "sweep: {candidate: [quick, random], rules.max_moves: [3, 4]}\n"
    )
    first = command("run", "s.yaml", "-cd", "conf", "seeds.games=2", "--json", *WHERE).summaries
    shutil.rmtree("conf")
    config = experiments.load_run("s").folder / "config.yaml"
    again = command("run", config, "--json", *WHERE).summaries
    assert len(first) == 4 and [x["id"] for x in again] == [x["id"] for x in first]
    for words in (["candidate=centre"], ["rules.max_moves=5"], ["-m", "baseline=random,centre"]):
        assert is_refused(command("run", config, *words), "would change the variants")


@pytest.mark.parametrize("form", ["folder", "here", "enclosed", "backslashes", "crlf"])
def test_a_pack_works_as_people_pass_it_on(small, command, form):
    sent = {"folder": "small", "here": "."}.get(form)
    if sent:
        shutil.unpack_archive("small.zip", sent)
        Path(sent, "elsewhere").symlink_to("/")
    elif form == "enclosed":
        litter = {"small/": "", "small/.DS_Store": "", "__MACOSX/small/._pack.json": "\0"}
        sent = zipped({f"small/{name}": data for name, data in small.items()} | litter)
    elif form == "backslashes":
        sent = zipped({name.replace("/", "\\"): data for name, data in small.items()})
    else:
        sent = zipped({name: data.replace(b"\n", b"\r\n") for name, data in small.items()})
    assert experiments.reproduce(sent, *WHERE).matches


def test_what_is_no_sound_pack_is_refused_with_the_cause(small, command):
    [games] = [name for name in small if name.endswith("games.csv")]
    manifest, whole = json.loads(small["pack.json"]), Path("small.zip").read_bytes()
    link = zipfile.ZipInfo("runs/link")
    link.external_attr = 0o120777 << 16

    def listing(**changes):
        return small | {"pack.json": json.dumps(manifest | changes)}

    cases = [
        (small | {games: small[games] + b"\n"}, "games.csv does not match its hash"),
        ({name: data for name, data in small.items() if name != games}, "lacks runs/"),
        (small | {"../escaped": ""}, "leads outside"),
        (small | {f"{Path.cwd()}/escaped": ""}, "leads outside"),
        (small | {link: "../.."}, "is a link"),
        (listing(files={"runs/../escaped": ""}), "pack.json is not valid"),
        (listing(files={"ledger.jsonl": ""}), "pack.json is not valid"),
        (listing(records=["lengths/a"]), "no result that this drop7 knows"),
        (listing(format=2), "upgrade drop7"),
        (small | {"pack.json": "[]"}, "pack.json is not valid"),
        ({"small.zip": whole}, "unzip it, and name small.zip"),
        ({"a/pack.json": "", "b/pack.json": ""}, "several packs"),
        ({"notes.txt": ""}, "is not a pack"),
    ]
    for files, cause in cases:
        assert is_refused(command("reproduce", zipped(files), *WHERE), cause), cause
    assert is_refused(command("compare", zipped(small, method=zipfile.ZIP_BZIP2)), "compression")
    assert is_refused(command("reproduce", "lost.zip"), "there is no file")
    assert is_refused(command("report", "small.zip", "luck_adjust=true"), "a pack's run")
    Path("cut.zip").write_bytes(whole[:-40])
    assert is_refused(command("compare", "cut.zip"), "not a whole zip file")
    shutil.unpack_archive("small.zip", "around/small")
    assert is_refused(command("compare", "around"), "did you mean around/small?")
    Path("around/small", games).rename("moved.csv")
    Path("around/small", games).symlink_to(Path("moved.csv").absolute())
    assert is_refused(command("compare", "around/small"), "is a link")
    assert not list(Path.cwd().parent.glob("**/escaped"))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"candidate": {"policy": "learned", "model": "../../../../m.npz"}}, "only its own files"),
        ({"candidate": {"policy": "python", "target": "~/m.py:pick"}}, "only its own files"),
        ({"tape": {"kind": "hidden", "rounds": ["/r.json"]}}, "only its own files"),
        ({"results_dir": "elsewhere"}, "is not allowed"),
        ({"variants": [{"varied": {"a": 1}, "results_dir": "elsewhere"}]}, "is not allowed"),
        ({"candidate": {"policy": "d7p", "command": ["touch", "ran"]}}, "--trust"),
    ],
)
def test_a_packs_config_stays_inside_it(small, command, change, cause):
    assert is_refused(command("reproduce", zipped(with_config(small, change)), *WHERE), cause)


def test_a_pack_over_the_limit_is_neither_read_nor_written(small, command, monkeypatch):
    command("compare", "small.zip")
    [folder] = Path("results/packs").glob("*/runs/*")
    monkeypatch.setattr(packs, "MAX_BYTES", 100_000)
    assert Path(zipped(small | {"zeros": bytes(100_000)})).stat().st_size < 10_000
    assert is_refused(command("compare", "sent.zip"), "limit of 100,000 bytes")
    monkeypatch.setattr(packs, "MAX_FILES", 2)
    assert is_refused(command("pack", folder, "--out", "new.zip"), "2 files")


def test_packing_refuses_to_lose_a_file_or_to_send_a_secret_or_damage(run, command, monkeypatch):
    run("name=mine", f"notes={SECRET}", "workers=1")
    for _ in range(2):
        [line] = command("pack", "mine", "--out", "mine.zip", "--json").summaries
    assert len(line["files"]) == 3 and line["versions"]["python"] == sys.version.split()[0]
    assert is_refused(command("pack", "mine", "--out", zipped({"a": ""})), "is not a pack")
    assert is_refused(command("pack", "mine", "--out", "mine.tar"), "must end in .zip")
    monkeypatch.setenv("SERVICE_API_KEY", SECRET)
    assert is_refused(command("pack", "mine", "--out", "new.zip"), "config.yaml", "SERVICE_API_KEY")
    (experiments.load_run("mine").folder / "games.csv").write_text("")
    assert is_refused(command("pack", "mine", "--out", "new.zip"), "games.csv")
    assert not list(Path().glob("*new.zip*"))


def test_records_of_earlier_releases_are_packed_too(command):
    for generation in sorted((Path(__file__).parents[1] / "formats").glob("[0-9]")):
        folders = sorted(x for x in generation.glob("*/*") if (x / "config.yaml").exists())
        experiments.pack(folders, "old.zip")
        for folder in folders:
            copy = experiments.load_run(f"old.zip/{folder.name}").check()
            assert copy.figures() == experiments.load_run(folder).figures()
