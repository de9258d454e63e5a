"""Scores the gate's JSON report against labelled servers. Every figure is a mean over servers.

A label file names a wheel or an npm package and says what its source does. Those in labels/ are model-labelled.

  sites   Calls where an effect leaves the package's own code. One with `must: false` (building a client,
          using an open handle) may be reported or not.
  env     The variables that the code reads.
  hosts   The hosts fixed in the source, defaults included.
  tools   For each tool, what a call `must` reach, what it `may` reach, and the part in which an argument
          `controls` a host, a path, a program, its arguments or shell text.
"""

import argparse
import json
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean

from corpus import download, installed

SUFFIXES = {"pypi": (".py",), "npm": (".js", ".mjs", ".cjs")}
NOT_LABELLED = re.compile(r"(^|/)(tests?|__tests__|examples?)/|(^|/)test_[^/]*$|\.(test|spec)\.")
# The labels' words for effects. They do not judge `stat` or dynamic code.
KINDS = {
    ("filesystem", "read"): "fs.read",
    ("filesystem", "write"): "fs.write",
    ("filesystem", "delete"): "fs.write",
    ("network", "connect"): "network",
    ("network", "listen"): "network",
    ("subprocess", "run"): "subprocess",
    ("subprocess", "shell"): "subprocess",
    ("env", "read"): "env",
    ("env", "write"): "env",
}

# For each metric, the facts that it counts and those that agree with the other side.
Comparisons = dict[str, tuple[set, set]]


def judged(effects: Iterable[dict]) -> list[tuple[str, dict]]:
    return [(KINDS[key], effect) for effect in effects if (key := (effect["capability"], effect["action"])) in KINDS]


def compare_findings(labels: dict, findings: list[dict]) -> Comparisons:
    found = {
        (finding["source_file"], finding["line"], kind)
        for kind, finding in judged(findings)
        if finding["source_file"].endswith(SUFFIXES[labels["ecosystem"]])
        and not NOT_LABELLED.search(finding["source_file"])
    }
    required, hit, allowed = set(), set(), set()
    for site in labels["sites"]:
        places = {(site["file"], line, site["capability"]) for line in range(site["line"], site["end_line"] + 1)}
        name = (site["file"], site["line"], site["end_line"], site["capability"])
        allowed |= places
        if site["must"]:
            required.add(name)
        if places & found:
            hit.add(name)
    targets = defaultdict(set)
    for kind, finding in judged(findings):
        targets[kind].update(finding["targets"])
    return {
        "site_recall": (required, hit),
        "site_precision": (found, allowed),
        "env_recall": (set(labels["env"]), targets["env"]),
        "host_recall": (set(labels["hosts"]), targets["network"]),
    }


def compare_tools(labels: dict[str, dict], tools: list[dict]) -> Comparisons:
    found = {tool["name"]: judged(tool["effects"]) for tool in tools}
    effects = [(name, kind, effect) for name in labels for kind, effect in found.get(name, ())]
    reached = {(name, kind) for name, kind, _ in effects}
    controlled = {(name, kind) for name, kind, effect in effects if effect["controlled_by"]}
    must, may, controls = (
        {(name, kind) for name, tool in labels.items() for kind in tool[key]} for key in ("must", "may", "controls")
    )
    return {
        "tool_recall": (set(labels), set(found)),
        "tool_precision": ({name for name in found if "*" not in name}, set(labels)),
        "reach_recall": (must, reached),
        "reach_precision": (reached, must | may),
        "control_recall": (controls, controlled),
        "control_precision": (controlled - may, controls),
    }


def scan(folder: Path, timeout: float) -> dict:
    """A scan that gives no report counts as finding nothing."""
    command = [installed("mcp-blast-radius-gate"), "--gate-mode=advisory", "--format=json", folder]
    try:
        result = subprocess.run(command, stdout=subprocess.PIPE, timeout=timeout, check=True)
    except subprocess.SubprocessError as error:
        print(f"no report: {error}", file=sys.stderr)
        return {"findings": [], "tools": []}
    return json.loads(result.stdout)["blast_radius"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path, help="a folder of label files, such as benchmarks/labels/pypi")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one scan (default: 60)")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every disagreement")
    options = parser.parse_args()
    if not (paths := sorted(options.labels.glob("*.json"))):
        parser.error(f"{options.labels} holds no label files")

    counts = defaultdict(list)
    for path in paths:
        labels = json.loads(path.read_text("utf-8"))
        report = scan(
            download(*(labels[key] for key in ("ecosystem", "package", "version", "sha256"))), options.timeout
        )
        comparisons = compare_findings(labels, report["findings"]) | compare_tools(labels["tools"], report["tools"])
        for metric, (facts, agreed) in comparisons.items():
            counts[metric] += [(len(facts & agreed), len(facts))] if facts else []
            for fact in sorted(facts - agreed) if options.verbose else ():
                print(f"{labels['package']}: {metric}: {fact}")

    print(f"{'metric':18} {'mean':>5} {'servers':>8} {'facts':>6}")
    for metric, servers in counts.items():
        share = f"{mean(right / total for right, total in servers):.3f}" if servers else "-"
        print(f"{metric:18} {share:>5} {len(servers):8} {sum(total for _, total in servers):6}")


if __name__ == "__main__":
    main()
