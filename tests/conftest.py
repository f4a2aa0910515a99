import pytest
from distributed import Client, LocalCluster
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, suppress_health_check=HealthCheck
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def local_cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "2GB"}
    with LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **options) as cluster:
        yield cluster


@pytest.fixture
def client(local_cluster):
    """Two worker processes, active for one test."""
    with Client(local_cluster) as client:
        yield client
