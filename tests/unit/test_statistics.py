from loops.proving.statistics import wilson


def test_wilson_interval():
    assert wilson(15, 80) == {"rate": 0.1875, "low": 0.1171, "high": 0.2866}
