"""The cache of compiled code, over several processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
KERNEL = """
from drop7.compiling import kernel

@kernel
def double(number):
    return 2 * number
"""
OWN_NUMBA = """
import numba
from helper import down

@numba.njit(cache=True)
def start(disc):
    return down(disc) % 7

def pick(position):
    return start(position.disc)
"""
HELPER = "import numba\n@numba.njit(cache=True)\ndef down(n):\n    return n - {}"
DOUBLE = "from mine import double; answer = double(2), double(1.5)"
PICK = (
    "import drop7, policies; policy = policies.PythonSettings(target='mine.py:pick');"
    "shown = drop7.Positions.of([drop7.Position.parse('8888888 disc 5 countdown 5')]);"
    "answer = policy.build(drop7.Rules()).choose(shown)[0]"
)
DAMAGES = {
    "empty": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeros": lambda content: bytes(len(content)),
    "flip": lambda content: content[:99] + bytes([content[99] ^ 1]) + content[100:],
}


@pytest.fixture
def process(tmp_path):
    """Runs code in a new interpreter, and gives its answer and whether it compiled."""

    def run(code, **environment):
        script = (
            "from drop7.compiling import on_compile; compiled = [];"
            f"on_compile(lambda: compiled.append(1)); {code}; print(answer, bool(compiled))"
        )
        ours = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}
        options = {"cwd": tmp_path, "env": os.environ | ours | environment, "text": True}
        return subprocess.check_output([sys.executable, "-c", script], **options).strip()

    return run


def damage(folder, pattern, kind):
    files = list(folder.rglob(pattern))
    assert files
    for file in files:
        file.write_bytes(DAMAGES[kind](file.read_bytes()))


def test_a_damaged_cache_compiles_again_and_is_then_whole(process, tmp_path):
    (tmp_path / "mine.py").write_text(KERNEL)
    assert process(DOUBLE) == "(4, 3.0) True"
    for pattern, kind in zip(("*.nbi", "*.nb?", "*.nbi", "*.nbc"), DAMAGES, strict=True):
        damage(tmp_path, pattern, kind)
        assert process(DOUBLE) == "(4, 3.0) True"
    without_the_compiler = "import sys; assert 'numba.np.arraymath' not in sys.modules"
    assert process(f"{DOUBLE}; {without_the_compiler}") == "(4, 3.0) False"


def test_the_code_of_another_signature_is_never_loaded(process, tmp_path):
    (tmp_path / "mine.py").write_text(KERNEL)
    process(DOUBLE)
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert process(DOUBLE) == "(4, 3.0) True"


@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="needs two kinds of CPU")
def test_each_kind_of_cpu_has_a_folder_of_its_own(process, tmp_path):
    (tmp_path / "mine.py").write_text(KERNEL)
    process(DOUBLE), process(DOUBLE, NUMBA_CPU_NAME="generic")
    names = [folder.name for folder in (tmp_path / "cache/drop7").iterdir()]
    assert sorted(name.startswith("generic-") for name in names) == [False, True]


def test_a_users_numba_code_loads_its_cache_until_any_of_its_files_is_edited(process, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_NUMBA)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert process(PICK) == "4 True"
    files = set(tmp_path.rglob("*"))
    assert process(PICK) == "4 False"
    assert set(tmp_path.rglob("*")) == files
    damage(tmp_path, "*.nbc", "cut")
    assert process(PICK) == "4 True"
    (tmp_path / "helper.py").write_text(HELPER.format(2))
    assert process(PICK) == "3 True"


def test_code_that_no_hash_covers_is_compiled_each_time_and_leaves_no_cache(process, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_NUMBA)
    (tmp_path / "far").mkdir()
    path = f"{ROOT}{os.pathsep}{tmp_path / 'far'}"
    for step, column in ((1, 4), (-1, 6)):
        (tmp_path / "far/helper.py").write_text(HELPER.format(step))
        assert process(PICK, PYTHONPATH=path) == f"{column} True"
    assert not list(tmp_path.rglob("mine.start*"))
