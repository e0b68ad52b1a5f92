import mmap
import os

from lean_engine.probe.memory import private_memory

SIZE = 2**26


def test_memory_counts_what_is_allocated_but_no_mapped_file(tmp_path):
    with (tmp_path / "Library.olean").open("w+b") as file:
        file.write(bytes(SIZE))
        os.fsync(file.fileno())
        at_first = private_memory(os.getpid())
        with mmap.mmap(file.fileno(), SIZE, access=mmap.ACCESS_READ) as mapped:
            assert mapped.find(b"x") == -1
            assert private_memory(os.getpid()) - at_first < SIZE / 4
            allocated = b"x" * SIZE
            assert private_memory(os.getpid()) - at_first > len(allocated) / 2
