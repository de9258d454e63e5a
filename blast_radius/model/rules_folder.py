"""Where the data in `rules/` lies."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel has the rules inside the package; a checkout has them beside it.
RULES_FOLDER = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"
