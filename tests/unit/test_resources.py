from lean_engine.build import resources


def test_the_default_jobs_respect_slurm_and_cgroups(monkeypatch, tmp_path):
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 2**40}))
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    assert resources.default_jobs() == 64
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "16")
    assert resources.default_jobs() == 16
    (tmp_path / "cpu.max").write_text("800000 100000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert resources.default_jobs() == 8
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "12288")
    assert resources.default_jobs() == 4
    (tmp_path / "memory.max").write_text(f"{6 * 2**30}\n")
    assert resources.default_jobs() == 2


def test_a_batch_script_has_the_cpus_of_all_its_tasks_and_a_step_only_its_own(monkeypatch, tmp_path):  # fmt: skip
    monkeypatch.setattr("os.process_cpu_count", lambda: 64)
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    for name, value in {"NTASKS": "3", "CPUS_PER_TASK": "2", "CPUS_ON_NODE": "6"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert resources.allotted_cpus() == 6
    monkeypatch.setenv("SLURM_STEP_ID", "0")
    assert resources.allotted_cpus() == 2
