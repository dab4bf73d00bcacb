import pytest

from core.sources.visibility import looks_secret

SECRET = "password PASSWD userPassword pass pwd secretkey tokenhash refresh_tokens authToken APIKey"
ORDINARY = "passenger passport secretary input_tokens tokenizer key sort_key compass"


@pytest.mark.parametrize("name", [*SECRET.split(), *ORDINARY.split()])
def test_columns_named_like_secrets(name):
    assert looks_secret(name) == (name in SECRET.split())
