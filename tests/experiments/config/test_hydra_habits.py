"""Defaults lists, interpolation and Hydra's options, in a user's files and commands."""

import io
import shutil
from datetime import datetime
from pathlib import Path

import pytest
import yaml
from omegaconf import OmegaConf

from drop7 import SettingError
from experiments import cli
from experiments.config.load import load_job
from experiments.utils.nested import flatten

FILES = {
    "conf/policy/a.yaml": "defaults: [rollout, _self_]\ntapes: 7\nhorizon: 2",
    "conf/policy/b.yaml": "defaults: [a, _self_]\ntapes: 14\nswitch: {threshold: 5}",
    "conf/seeds/few.yaml": "games: 3",
    "conf/common.yaml": """
defaults: [{policy@candidate: a}, {policy@baseline: a}, _self_]
candidate: {salt: 1, switch: {confidence: 0.9}}
seeds: {games: 8}
""",
    "conf/parts/short.yaml": "defaults: [cap]",
    "conf/parts/cap.yaml": "horizon: 5",
    "conf/experiment/e.yaml": """# @package _global_
defaults: [{override /policy@baseline: b}]
seeds: {games: 5}
""",
}


@pytest.fixture(autouse=True)
def project(save, monkeypatch):
    save(FILES)
    monkeypatch.setenv("DROP7_CONFIG_DIR", "conf")


def written(*words, file="conf/study.yaml"):
    (variant,) = load_job(file and Path(file), words).variants
    return flatten(variant.resolved)


TEMPLATE = """\
# @package _global_
# é
defaults:
  - override /candidate: rollout
  - override /baseline: centre
  - override /gate: better
  - /parts/cap@candidate
  - _self_
name: é ${candidate.tapes}
candidate:
  tapes: 7
seeds:
  games: 4
"""
FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "notepad": lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
    "trailing blanks": lambda text: text.replace("\n", " \t\n") + "\n\n",
    "document marks": lambda text: f"\n---\n{text}\n...\n",
    "four spaces": lambda text: text.replace("\n  ", "\n    "),
    "quoted numbers": lambda text: text.replace(": 7", ": '7'").replace(": 4", ': "4"'),
}


@pytest.mark.parametrize("suffix", [".yaml", ".yml"])
@pytest.mark.parametrize("form", FORMS)
def test_the_form_that_hydra_files_are_saved_in_changes_nothing(save, form, suffix):
    files = {
        "conf/study.yaml": TEMPLATE.replace("rollout", "b").replace(
            "/parts/cap@candidate", "tags/x"
        ),
        "conf/tags/x.yaml": "# @package _global_\nnotes: not a tag\n",
    } | {name: FILES[name] for name in ("conf/policy/a.yaml", "conf/policy/b.yaml")}
    save(files)
    plain = written()
    assert (plain["name"], plain["notes"], plain["candidate.horizon"]) == ("é 7", "not a tag", 2)
    shutil.rmtree("conf")
    save({name.replace(".yaml", suffix): FORMS[form](text) for name, text in files.items()})
    assert written(file=f"conf/study{suffix}") == plain


@pytest.mark.slow
def test_a_file_from_a_hydra_template_runs(command, save):
    save({"template.yaml": TEMPLATE})
    done = command("run", "template.yaml", "rules.max_moves=2", "tracking.enabled=false", "--json")
    saved = Path(done.summaries[0]["run_dir"], "config.yaml")
    config = written(file=saved)
    assert (config["name"], config["gate.name"], config["candidate.horizon"]) == (
        "é 7",
        "better",
        5,
    )
    assert "defaults" not in saved.read_text()


@pytest.mark.parametrize("entry", ["/candidate", "override /policy@candidate"])
def test_naming_a_policy_says_what_it_drops_that_hydra_would_keep(save, entry):
    save({"study.yaml": f"defaults: [{entry}: a, _self_]\ncandidate: {{horizon: 4}}"})
    job = load_job(Path("study.yaml"), ["candidate=b"])
    assert job.common.candidate.horizon == 2
    (warning,) = job.warnings
    assert "without the earlier candidate.horizon" in warning
    job = load_job(Path("study.yaml"), [warning.split()[-1].rstrip(".")])
    assert (job.common.candidate.tapes, job.common.candidate.horizon, job.warnings) == (14, 4, ())


def test_a_file_that_names_a_policy_again_says_what_it_leaves_behind(save):
    save({"conf/base.yaml": "candidate: {policy: rollout, tapes: 7, horizon: 4}"})

    def warnings(policy):
        save({"conf/study.yaml": f"defaults: [base]\ncandidate: {policy}"})
        return load_job(Path("conf/study.yaml")).warnings

    (warning,) = warnings("{policy: rollout, horizon: 2}")
    assert "without the earlier candidate.tapes. " in warning
    assert warnings("{horizon: 2}") == warnings("fair") == ()


def test_a_sweep_that_replaces_another_names_the_axes_that_it_drops(save):
    save({"a.yaml": "sweep: {seeds.games: [1, 2]}", "b.yaml": "sweep: {candidate.depth: [1, 2]}"})
    save({"both.yaml": "defaults: [a, b]"})
    job = load_job(Path("both.yaml"))
    assert (job.swept, "drops seeds.games" in job.warnings[0]) == (["candidate.depth"], True)
    assert load_job(Path("both.yaml"), ["seeds.games=3"]).warnings == ()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("range(0.65,0.8,0.05)", [0.65, 0.7, 0.75]),
        ("range(0.3,0,-0.1)", [0.3, 0.2, 0.1]),
        ("sort(range(2,7,2),reverse=true)", [6, 4, 2]),
        ("sort(sweep=range(7,2,-2))", [3, 5, 7]),
        ("range(2,5)", [2, 3, 4]),
        ("14,49", [14, 49]),
    ],
)
def test_a_sweep_has_the_same_exact_values_in_an_override_and_in_a_file(save, text, values):
    save({"s.yaml": f"candidate: a\nsweep:\n  candidate.band: {text}"})
    typed = load_job(None, ["candidate=a", f"candidate.band={text}"], multirun=True)
    for job in (typed, load_job(Path("s.yaml"))):
        assert [each.config.candidate.band for each in job.variants] == values


def test_a_group_of_ones_own_is_swept_and_a_text_setting_is_no_group(save):
    save({"conf/seeds/many.yaml": "games: 300", "conf/notes/old.yaml": "a: b"})
    save({"conf/study.yaml": "defaults: [{seeds: '???'}]"})
    job = load_job(Path("conf/study.yaml"), ["seeds=few,many", "notes=new"], multirun=True)
    found = [(each.label, each.config.seeds.games, each.config.notes) for each in job.variants]
    assert found == [("seeds=few", 3, "new"), ("seeds=many", 300, "new")]


def test_a_mandatory_value_must_be_given_by_the_user(save):
    save({"plain.yaml": "results_dir: ???"})
    with pytest.raises(SettingError, match="results_dir: is mandatory"):
        load_job(Path("plain.yaml"))
    assert load_job(Path("plain.yaml"), ["results_dir=out"]).common.results_dir == "out"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("seeds=few", r"write \+seeds=few"),
        ("+seeds=few ~seeds", "chosen in two ways"),
        ("~seeds.games=8", "cannot be deleted by its value"),
        ("results_dir=???", "is mandatory"),
        ("policy@candidate=[a,b]", "give one name"),
        ("rules={max_moves:1},{max_moves:2} rules={level_bonus:1},{level_bonus:2}", "swept twice"),
        ("experiment=quickstart,tapes_horizon", "run them apart"),
        ("seeds.games=range(1,5,0)", "no values"),
    ],
)
def test_an_override_that_would_not_have_hydras_meaning_is_refused(save, words, message):
    save({"conf/study.yaml": "defaults: [common]"})
    with pytest.raises(SettingError, match=message):
        load_job(Path("conf/study.yaml"), words.split(), multirun=True)


def test_a_file_that_hydra_would_take_in_place_of_a_shipped_one_is_refused(save):
    save({"other/main.yaml": "defaults: [{policy@candidate: fair}]", "other/policy/fair.yaml": ""})
    with pytest.raises(SettingError, match="is not in the config folder"):
        written(file="other/main.yaml")


def test_text_is_interpolated_only_where_a_file_asks_for_it(command, monkeypatch, save):
    monkeypatch.setenv("WHO", "${oc.env:HOME}")
    text = "name: ${oc.env:WHO} ${now:%Y}\nbaseline: {depth: '${candidate.depth}'}\n"
    save({"plain.yaml": text, "listed.yaml": text + "defaults: [_self_]", "conf/in.yaml": text})
    year = datetime.now().year
    for file, name in [
        ("plain.yaml", "${oc.env:WHO} ${now:%Y}"),
        ("listed.yaml", f"${{oc.env:HOME}} {year}"),  # a value is never evaluated twice
        ("conf/in.yaml", f"${{oc.env:HOME}} {year}"),
    ]:
        done = command("run", file, "candidate.depth=3", "--cfg", "job")
        config = yaml.safe_load(done.out)
        assert (config["name"], config["baseline"]["depth"]) == (name, 3)
        assert ("add the line `defaults: [_self_]`" in done.err) == (file == "plain.yaml")


def test_an_interpolation_follows_each_variant_of_a_sweep(save):
    save({"conf/study.yaml": "name: d${baseline.depth}\nbaseline: ${candidate}"})
    job = load_job(Path("conf/study.yaml"), ["candidate.depth=1,3"], multirun=True)
    assert [each.config.name for each in job.variants] == ["d1", "d3"]
    assert job.name == "study"


LAUGHS = "".join(f"tags.a{n + 1}: '" + f"${{tags.a{n}}}" * 10 + "'\n" for n in range(12))
REFUSED = {
    "name -> notes -> name": "name: ${notes}\nnotes: ${name}",
    "candidate.base: refers to itself": "candidate: {policy: a, base: '${candidate}'}",
    "takes interpolation over the limit": f"tags.a0: {'ha' * 500}\n" + LAUGHS,
    "leads through over 20": "".join(f"tags.a{n}: ${{tags.a{n + 1}}}\n" for n in range(30)),
    "cannot evaluate": "notes: '" + "${oc.env:A," * 150 + "}" * 150 + "'",
    r"did you mean seeds.games\?": "notes: ${seeds.game}",
    "'ABSENT' not found": "notes: ${oc.env:ABSENT}",
    "oc.decode is not allowed": "notes: ${oc.decode:1}",
    "hydra is not allowed": "results_dir: ${hydra:runtime.output_dir}",
    "candidate._target_: is not a setting": "candidate: {_target_: os.getcwd}",
    "is fresh": "seeds: {start: fresh}\nnotes: ${seeds.start}",
    "is in a cycle": "defaults: [study]",
    r"did you mean common\?": "defaults: [comon]",
    "as in /policy@candidate": "defaults: [{policy: a}]",
    "defaults must be a list with no": "defaults: [{experiment: '${oc.env:HOME}'}]",
    "each entry must be a file's name": "defaults: [{'': a}]",
    "follows no choice of seeds": "defaults: [{override seeds: few}]",
    "seeds is chosen twice": "defaults: [{seeds: few}, {seeds: few}]",
    "gate: is mandatory": "defaults: [{gate: '???'}]",
    "set workers=N": "defaults: [{override /hydra/launcher: joblib}]",
    "add -m .* set results_dir=PATH": "hydra: {run: {dir: x}, sweeper: {params: {a: '1,2'}}}",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_hydra_file_is_refused_in_one_line(save, message):
    save({"conf/study.yaml": REFUSED[message]})
    with pytest.raises(SettingError, match=message) as refusal:
        written()
    assert "\n" not in str(refusal.value)


def test_lists_that_double_at_each_step_are_refused(save):
    save({f"f{n}.yaml": f"defaults: [f{n + 1}@a, f{n + 1}@b]" for n in range(18)})
    save({"f18.yaml": "a: 1"})
    with pytest.raises(SettingError, match="over 20,000 files"):
        written(file="f0.yaml")


def test_a_resolver_that_an_application_registered_is_not_reached(save):
    called = []
    OmegaConf.register_new_resolver("theirs", lambda: called.append(1) or 1)
    try:
        assert OmegaConf.create({"a": "${theirs:}"}).a == called.pop()
        for text in ("notes: ${theirs:}", "notes: ${${oc.env:ABSENT,theirs}:}"):
            save({"conf/study.yaml": text})
            with pytest.raises(SettingError, match="theirs is not allowed"):
                written()
        with pytest.raises(SettingError, match="theirs is not allowed"):
            written("seeds.games=${theirs:}", file=None)
    finally:
        OmegaConf.clear_resolver("theirs")
    assert called == []


@pytest.mark.parametrize(
    ("word", "way"),
    [
        ("hydra.run.dir=out", "results_dir=PATH"),
        ("hydra/launcher=joblib", "workers=N"),
        ("+hydra/sweeper=optuna", "drop7 tune"),
    ],
)
def test_a_setting_of_hydras_is_answered_with_our_way(command, word, way):
    done = command("run", word)
    assert (done.status, way in done.err, done.err.count("\n")) == (2, True, 1)


def test_a_tilde_goes_back_to_the_default_or_to_none(command):
    words = ["~gate", "~baseline", "~seeds.games", "~candidate.tapes", "~tags.a", "--json"]
    Path("s.yaml").write_text("experiment: quickstart\ntags: {a: b, c: d}")
    (config,) = command("run", "s.yaml", *words, "--cfg", "job").summaries
    assert (config["gate"], config["baseline"], config["tags"]) == (None, None, {"c": "d"})
    assert config["seeds"] == {"start": "0x10010000", "games": 256}
    assert (config["candidate"]["tapes"], config["candidate"]["horizon"]) == (49, 2)


@pytest.mark.parametrize("key", ["candidate", "candidate.policy"])
def test_a_glob_matches_shipped_names_and_ones_own(key):
    job = load_job(None, [f"{key}=glob([?,ra*],exclude=a)"], multirun=True)
    assert [each.varied[key] for each in job.variants] == ["random", "b"]


def test_a_preview_touches_nothing_and_runs_as_the_same_job(command, save):
    save({"conf/pick.py": "def pick(position):\n    return position.legal_columns[0]"})
    save(
        {"conf/study.yaml": "defaults: [common]\nbaseline: {policy: python, target: pick.py:pick}"}
    )
    words = ["seeds.start=fresh", "gate=better", "notes=${x}", "candidate.tapes=7,14", "workers=3"]
    done = command("run", "--config-name", "study", "-m", *words, "--cfg", "job")
    assert [path.name for path in Path().iterdir()] == ["conf"]
    variants = load_job(Path("conf/study.yaml"), words, multirun=True).variants
    for variant, document in zip(variants, done.out.split("--- ")[1:], strict=True):
        assert document.startswith(f"# {variant.label}\n")
        save({"again.yaml": document})
        (again,) = load_job(Path("again.yaml")).variants
        assert (again.config, again.wants_fresh_seeds) == (variant.config, True)


def test_a_preview_is_utf8_in_any_locale(monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert cli.main(["run", "name=é 七", "--cfg", "job"]) == 0
    assert yaml.safe_load(output.buffer.getvalue())["name"] == "é 七"


@pytest.mark.parametrize(("name", "advice"), [("comon", "common?"), ("e", "experiment=e?")])
def test_an_unknown_config_name_gets_the_nearest(command, name, advice):
    done = command("run", "--config-name", name)
    assert (done.status, f"did you mean {advice}" in done.err) == (2, True), done.err
