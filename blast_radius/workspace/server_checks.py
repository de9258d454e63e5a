"""What there is to say of each server: its entry, and what the gate found."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from blast_radius.divergence.wording import listing
from blast_radius.model.places import place
from blast_radius.model.report import Divergence
from blast_radius.workspace.records import Finding, Gap, Server
from blast_radius.workspace.secrets import literal_secrets, scrubbed

_PINS = {"image": "name it by its digest, as in IMAGE@sha256:...", "download": "add #sha256=... to its URL"}


def check_server(server: Server) -> Iterator[Finding]:
    for entry in server.entries:
        if names := sorted(set(literal_secrets(entry).values())):
            # A project's file is shared, and the user's own is where a secret is expected.
            yield Finding(
                "secret-in-config",
                "warning" if entry.scope == "project" else "note",
                server.id,
                f"its entry spells out the value of {listing(names)}",
                entry.source_file,
                "refer to a variable instead, and replace the secret if the file was ever shared",
            )
    if server.state == "disabled":
        return
    if server.pinned is False:
        origin = server.report and server.report.origin
        fix = _PINS.get(server.kind) or (
            f"pin {scrubbed(origin.pin, server.entries[0])}" if origin else "name one version or commit"
        )
        message = f"{server.label} is not pinned, so any start may bring new code"
        yield Finding("unpinned", "warning", server.id, message, server.entries[0].source_file, fix)
    if server.state == "scanned" and server.report and not server.report.inventory.tools:
        yield Finding("no-tools", "warning", server.id, "no tools were found in it", server.entries[0].source_file)
    alike: dict[tuple[str, str], list[Divergence]] = defaultdict(list)
    for divergence in server.report.divergences if server.report else ():
        if divergence.severity != "note":
            alike[divergence.rule, divergence.severity].append(divergence)
    for first, *others in alike.values():
        by_tools = f"{listing(first.tools)}: " if first.tools and first.tools[0] not in first.message else ""
        message = by_tools + first.message + (f" (and {len(others)} more)" if others else "")
        yield Finding(first.rule, first.severity, server.id, message, place(first))


def server_gaps(servers: Sequence[Server], accepted: Sequence[str]) -> Iterator[Gap]:
    """A failure is not accepted by name, since it may be new."""
    for server in servers:
        if server.state == "error" or (server.state in ("partial", "not-analysable") and server.id not in accepted):
            yield Gap(f"server {server.id}", server.reason)
