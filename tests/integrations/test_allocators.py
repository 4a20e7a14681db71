"""What holds for several allocators."""

from tests.support import (
    build,
    gpus,
    job,
    policy,
)

GENERIC = {"provider": "generic"}
MIXED = gpus("t4") | {"gpus": [{"type": "t4", "count": 1}, {"type": "a100-40gb", "count": 2}]}
DRA = {"mixed": MIXED | {"allocator": "dra"}}
KOORDINATOR = {"k": gpus("t4", allocator="koordinator")}


def test_gates_go_into_the_readme_when_the_component_is_not_installed():
    cluster = GENERIC | {"dra": {"install": False}, "koordinator": {"install": False}}
    files = build(
        policy(DRA | KOORDINATOR, cluster, workloads=job(gpu={"sharedClaim": "mps"}))
    ).files
    assert "MPSSupport" in files["prod/README.md"]
    assert "EnableSyncGPUSharedResource" in files["prod/README.md"]
    assert not [path for path in files if "koordinator" in path or "dra-driver" in path]
