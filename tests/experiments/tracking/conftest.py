import shutil
import warnings
from contextlib import chdir

import pytest

from experiments.tracking.database import make_current
from experiments.tracking.store import locate_store, mlflow_environment


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Making one takes seconds, so the tests copy this."""
    folder = tmp_path_factory.mktemp("empty")
    with pytest.MonkeyPatch.context() as patch, chdir(folder), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The ``noload`` loader")
        for name, value in mlflow_environment().items():
            patch.setenv(name, value)
        make_current(locate_store(folder, "sqlite:///mlflow.db"))
    return folder / "mlflow.db"


@pytest.fixture
def results(empty_database, tmp_path):
    (tmp_path / "results").mkdir()
    shutil.copy(empty_database, tmp_path / "results")
    return tmp_path / "results"
