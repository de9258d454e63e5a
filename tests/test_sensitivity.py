import pytest

from blast_radius.model.sensitivity import is_credential_path, is_secret_name

CREDENTIALS = "~/.ssh/id_rsa ~/.ssh ~/.aws/credentials .env ${root}/.env.local ~/.netrc token.json"
ORDINARY = "~/.ssh/id_rsa.pub ~/.ssh/known_hosts .env.example .venv/x ca.pem tokenizer.json secrets.md"
SECRETS = "GITHUB_TOKEN OPENAI_API_KEY AWS_SECRET_ACCESS_KEY PGPASSWORD apiKey DATABASE_URL DB_PASS *_TOKEN"
SETTINGS = "PATH PWD MAX_TOKENS TOKEN_URL AWS_ACCESS_KEY_ID JIRA_PROJECT_KEY KEYBOARD BYPASS_CACHE PUBLIC_KEY *"


@pytest.mark.parametrize("path", CREDENTIALS.split() + ORDINARY.split())
def test_credential_paths(path):
    assert is_credential_path(path) == (path in CREDENTIALS.split())


@pytest.mark.parametrize("name", SECRETS.split() + SETTINGS.split())
def test_secret_names(name):
    assert is_secret_name(name) == (name in SECRETS.split())
