import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

PERCENT = int(os.environ.get("WARPFOLD_TEST_PERCENT", "100"))
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=max(20 * PERCENT // 100, 2),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("arrays")


def pytest_configure(config):
    """The user's own cache and tuning are left out. Parallel workers share one cache."""
    if not hasattr(config, "workerinput"):
        folder = os.environ.get("WARPFOLD_TEST_CACHE")
        if folder is None:
            folder = tempfile.mkdtemp()
            config.add_cleanup(lambda: shutil.rmtree(folder))
        os.environ.update(WARPFOLD_CACHE_DIR=folder, WARPFOLD_TUNING="")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and os.environ.get("WARPFOLD_TEST_GPU") != "1":
        pytest.skip("needs a GPU, CuPy and PyTorch: run scripts/test --gpu")


@pytest.fixture
def cp():
    import cupy

    return cupy


@pytest.fixture
def torch():
    import torch

    return torch
