from loops.cluster import allocation
from state_schemas.config import Slurm


def test_a_job_takes_the_most_that_a_large_node_has(monkeypatch):
    def on_a_node_with_125_gigabytes(wish):
        return "too much" if int(wish.memory.removesuffix("G")) > 125 else None

    monkeypatch.setattr(allocation, "_obstacle", on_a_node_with_125_gigabytes)

    assert str(allocation.choose_allocation(Slurm(cpus=48), None)) == "48 CPUs and 124G of memory"
    assert str(allocation.choose_allocation(Slurm(), 48)) == "41 CPUs and 124G of memory"
