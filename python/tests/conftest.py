import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

# Kernels run on the simulator, unless a GPU is asked for. There, each costs a compile and runs
# slowly, so tables and property tests are sampled.
if os.environ.get("WARPFOLD_TEST_GPU") != "1":
    os.environ["WARPFOLD_SIMULATE"] = os.environ.get("WARPFOLD_SIMULATE") or "sm_90"
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
FRAMEWORKS = not SIMULATED or os.environ.get("WARPFOLD_TEST_FRAMEWORKS") == "1"
PERCENT = int(os.environ.setdefault("WARPFOLD_TEST_PERCENT", "20" if SIMULATED else "100"))
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=max(20 * PERCENT // 100, 8),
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
    if item.get_closest_marker("gpu") and SIMULATED:
        pytest.skip("needs a GPU, CuPy and PyTorch: run scripts/test --gpu")
    if item.get_closest_marker("frameworks") and not FRAMEWORKS:
        pytest.skip("needs PyTorch and JAX: run scripts/test --frameworks")


@pytest.fixture
def cp():
    import cupy

    return cupy


@pytest.fixture
def torch():
    import torch

    return torch
