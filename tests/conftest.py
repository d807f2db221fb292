"""Real vocabularies for the tests. None is committed: they come from the hub and from packages."""

import gc
import os
import tempfile
from pathlib import Path

from hypothesis import HealthCheck, settings

from support import tiktoken_cache

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("TOKCONFORM_TEST_EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    gc.set_threshold(100_000, 50, 100)  # full collections over cached vocabularies are slow
    # Shared by xdist workers and by later runs; every entry is keyed by what it depends on.
    cache = Path(tempfile.gettempdir(), f"tokconform-tests-{os.getuid()}")
    os.environ["TOKCONFORM_CACHE"] = str(cache)
    os.environ["TIKTOKEN_CACHE_DIR"] = str(cache / "tiktoken")
    os.environ["TOKCONFORM_DEBUG"] = "1"  # so that a diagnosis that raises fails its test
    os.environ.pop("GITHUB_STEP_SUMMARY", None)
    # Ports that run in a process of their own import the tests' helpers too.
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    tiktoken_cache.fill()
