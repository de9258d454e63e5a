"""Fills a template. Every value passes through here, which is what keeps a target's text masked and inert."""

import base64
import hashlib
from functools import lru_cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from blast_radius.model.places import place
from blast_radius.reports.inert import inert, without_runner_commands
from blast_radius.reports.secrets import mask_text
from blast_radius.reports.text.wording import count, describe
from blast_radius.version import VERSION

_PACKAGE = "blast_radius.reports.html"


def render_page(template: str, **values: object) -> str:
    """Render a template that extends `layout.html`."""
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(place=place, describe=describe, counted=count)
    style, script = _asset("page.css"), _asset("filter.js") + _asset("picture.js")
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = environment.get_template(template).render(
        style=style, script=script, policy=Markup(policy), version=VERSION, **values
    )
    return without_runner_commands(page)


def _finalize(value: object) -> object:
    return _safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@lru_cache(maxsize=4096)
def _safe(text: str) -> str:
    return inert(mask_text(text))


def _asset(name: str) -> Markup:
    return Markup(files(_PACKAGE).joinpath("templates", name).read_text(encoding="utf-8"))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
