import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

ROOT = Path(__file__).parent.parent
HARNESS_ONLY = {"experiments", "conf", "hydra", "omegaconf", "mlflow", "joblib"}


def imported_packages(package):
    found = set()
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                found.add(node.module.partition(".")[0])
    return found


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [("drop7", HARNESS_ONLY | {"policies"}), ("policies", HARNESS_ONLY), ("experiments", set())],
)
def test_imports_run_one_way(package, forbidden):
    imported = imported_packages(package)
    assert "drop7" in imported
    assert not imported & (forbidden | {"tests"})


def test_the_harness_has_no_circle_of_files_but_that_of_a_runs_positions():
    graph = grimp.build_graph("experiments", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    imports["experiments.kinds.run.record"].remove("experiments.exporting.export")
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_conf_holds_no_code():
    assert [file.name for file in (ROOT / "conf").rglob("*.py")] == ["__init__.py"]


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_help_loads_no_heavy_library():
    loaded = loaded_by(
        "from experiments import cli\nfor name in cli.COMMANDS: cli.main([name, '--help'])"
    )
    assert "experiments.cli.entry" in loaded
    assert not loaded & {"numpy", "numba", "hydra", "mlflow", "pandas", "scipy", "joblib"}


def test_the_harness_leaves_statistics_and_tracking_libraries_until_they_are_needed():
    loaded = loaded_by("import experiments.cli.observer, experiments.kinds.run.kind")
    assert "experiments.kinds.run.runner" in loaded
    assert not loaded & {"mlflow", "pandas", "scipy.special", "scipy.stats"}
