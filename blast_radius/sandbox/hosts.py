"""The hosts to allow: exact names, addresses and `*.domain`."""

import ipaddress
import re
from urllib.parse import urlsplit

from blast_radius.model.errors import GateError
from blast_radius.model.inventory import HOLES
from blast_radius.sandbox.plan import VARIABLE, Grants, Need, Plan, not_fixed, unfilled

ANY_HOST = "*"

_NAME = re.compile(r"(?:\*\.)?\w[\w-]*(?:\.[\w-]+)*", re.ASCII)
_ANYONES_DOMAIN = re.compile(r"\*\.(?:[^.]+|(?:ac|com?|edu|go|gov|ne|net|org?)\.[a-z]{2})")
"""`*.com` or `*.co.uk`."""


def allowed_hosts(plan: Plan) -> Grants:
    """Just ANY_HOST if the user allows that."""
    supplied: Grants = {_supplied(text): None for text in plan.supplied.hosts}
    if ANY_HOST in supplied:
        return {ANY_HOST: None}
    grants: Grants = {}
    # One that depends on a variable comes last, as a domain that is allowed for another may cover it.
    for need in sorted(plan.needs("hosts"), key=lambda need: bool(VARIABLE.search(_filled(plan, need.target)))):
        if not _is_below(_filled(plan, need.target), grants) and (host := _host(plan, need, supplied)):
            grants.setdefault(host, need)
    grants |= supplied
    return plan.expressible({host: need for host, need in grants.items() if not _is_below(host, grants)})


def listening_addresses(plan: Plan) -> Grants:
    hosts = {need: _host(plan, need, {}) for need in plan.needs("listen")}
    return plan.expressible({host: need for need, host in hosts.items() if host})


def bracketed(host: str) -> str:
    """IPv6 as in a URL."""
    return f"[{host}]" if ":" in host else host


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _host(plan: Plan, need: Need, supplied: Grants) -> str | None:
    text = _filled(plan, need.target)
    if VARIABLE.search(text):
        plan.note("denied", unfilled("--host"), need)
        return None
    *before, fixed_end = HOLES.split(text.replace("*", "<unknown>"))
    host = _valid(f"*.{fixed_end.partition('.')[2]}" if before else text)
    if before and (host is None or _ANYONES_DOMAIN.fullmatch(host) or host[-1].isdigit()):
        plan.note("denied", not_fixed("--host", bool(plan.supplied.hosts)), need)
    elif host is None:
        plan.note("denied", "Not a host name.", need)
    elif before and any(_is_below(other, {host: None}) for other in supplied):
        plan.note("denied", not_fixed("--host", True), need)
    elif (address := _address(host)) and address.is_link_local and host not in supplied:
        plan.note("denied", "A link-local address, where a cloud hands out credentials. --host allows it.", need)
    else:
        if before:
            plan.note("wider", "Every host of the domain is allowed. Name those that you use with --host.", need)
        return host
    return None


def _filled(plan: Plan, target: str) -> str:
    """A variable that is the whole host may hold a URL, of which only the host is taken."""
    whole = VARIABLE.fullmatch(target)
    if not (whole and (value := plan.supplied.env.get(whole[1]))):
        return plan.filled(target)
    if _address(value):
        return value
    try:
        return urlsplit(value if "://" in value else f"//{value}").hostname or ""
    except ValueError:
        return ""


def _supplied(text: str) -> str:
    host = text if text == ANY_HOST else _valid(text)
    if host is None:
        raise GateError("--host takes a name, an address, *.domain or *, with no scheme, port or path")
    return host


def _valid(text: str) -> str | None:
    if address := _address(text.removeprefix("[").removesuffix("]")):
        return str(address)
    try:
        host = text.lower().rstrip(".").encode("idna").decode()
    except UnicodeError:
        return None
    return host if _NAME.fullmatch(host) else None


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        # A zone, after `%`, may be any text.
        return None if "%" in text else ipaddress.ip_address(text)
    except ValueError:
        return None


def _is_below(host: str, grants: Grants) -> bool:
    return any(other.startswith("*.") and other != host and host.endswith(other[1:]) for other in grants)
