"""Which paths hold credentials and which variable names look secret. Both go by the name alone."""

import re
from functools import lru_cache

_CREDENTIAL_PATH = re.compile(
    r"""(?:^|/)(?:
        \.(?:ssh|aws|azure|gnupg|kube|password-store)(?:/|$)
      | \.config/(?:gcloud|gh|op|rclone)(?:/|$)
      | library/keychains(?:/|$)
      | (?:var/)?run/secrets(?:/|$)
      | (?:
            [._]netrc | \.(?:npmrc|pypirc|pgpass|my\.cnf|git-credentials|vault-token|htpasswd|boto|s3cfg)
          | \.env(?:\.[^/]+)?
          | \.docker/config\.json | etc/g?shadow | proc/[^/]+/environ
          | id_(?:rsa|dsa|ecdsa|ed25519)(?:_[^/.]+)?
          | (?:[^/]*[._-])?(?:credentials?|secrets?|token|service[_-]?account)
            (?:\.(?:json|toml|ya?ml|txt|pickle))?
          | claude_desktop_config\.json | \.claude\.json | \.?mcp(?:_config)?\.json
          | client_secret[^/]*\.json
          | [^/]*(?:key|private)[^/]*\.pem | [^/]+\.(?:key|p12|pfx|jks|kdbx)
          | login\ data | logins\.json | key4\.db | cookies\.sqlite | wallet\.dat
        )$
    )""",
    re.VERBOSE,
)
_PUBLIC_PATH = re.compile(
    r"(?:\.(?:pub|example|sample|template)|/known_hosts|/\.(?:ssh|aws)/config|public[^/]*\.(?:pem|key))$"
)

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_ENDINGS = (
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "credential",
    "credentials",
)
_SECRET_WORDS = frozenset({"key", "pat", "pass", "pwd", "jwt", "cookie", "dsn", "bearer", "mnemonic", "secrets"})
# A last word that makes the variable a fact about a secret, as in TOKEN_URL.
_ABOUT_A_SECRET = frozenset(
    {
        "url",
        "uri",
        "endpoint",
        "host",
        "port",
        "path",
        "file",
        "dir",
        "name",
        "id",
        "type",
        "header",
        "prefix",
    }
    | {"limit", "count", "length", "size", "budget", "ttl", "timeout", "expiry", "seconds", "enabled", "mode"}
)
_NOT_A_SECRET_KEY = frozenset({"public", "publishable", "project", "space", "cache", "sort", "partition", "primary"})
_HOLDS_A_PASSWORD = re.compile(r"(?:database|postgres(?:ql)?|mysql|mongo(?:db)?|redis)_ur[il]$|connection_string$")


@lru_cache(maxsize=4096)
def is_credential_path(text: str) -> bool:
    path = text.replace("\\", "/").lower()
    return bool(_CREDENTIAL_PATH.search(path)) and not _PUBLIC_PATH.search(path)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    words = [word.lower() for word in _WORDS.findall(name)]
    if _HOLDS_A_PASSWORD.search("_".join(words)):
        return True
    if not words or words == ["pwd"] or words[-1] in _ABOUT_A_SECRET:
        return False
    if words[-1] == "key" and _NOT_A_SECRET_KEY.intersection(words[-2:]):
        return False
    return any(word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS) for word in words)
