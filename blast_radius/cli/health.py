"""`mcp-blast-radius health`: the AOS health score."""

import argparse

from blast_radius.cli import console, options


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=options.path, nargs="?", default=".", help="(default: .)")
    parser.add_argument(
        "--self-audit", action="store_true", help="score each folder below DIR that has a manifest.json"
    )
    parser.add_argument("--format", choices=("markdown", "json"), default="markdown", help="(default: markdown)")
    parser.add_argument("--output", metavar="FILE", type=options.path, help="write the report to this file")


def run(parsed: argparse.Namespace) -> int:
    from blast_radius.reports.json import as_json
    from blast_radius.workspace.rubrics import health
    from blast_radius.workspace.walking import folder_at

    folder, is_json = folder_at(parsed.folder), parsed.format == "json"
    if parsed.self_audit:
        everyone = health.health_below(folder)
        text = as_json(health.summary_document(everyone)) if is_json else health.summary_markdown(everyone)
    else:
        one = health.health_of(folder)
        text = as_json(health.health_document(one)) if is_json else health.health_markdown(one)
    if parsed.output:
        console.write_file(parsed.output, text)
    else:
        console.write_stdout(text)
    return 0
