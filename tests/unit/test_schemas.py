from state_schemas.__main__ import schemas


def test_the_published_schemas_match_the_models():
    for path, text in schemas().items():
        assert path.read_text() == text + "\n", "run `python -m state_schemas`"
