"""Every example and near miss in `rules/` runs through the real scanner."""

import pytest
import tomli

from blast_radius.catalog.schema import Default, as_list, parse_rule_file
from blast_radius.model.rules_folder import RULES_FOLDER
from blast_radius.scan import take_inventory

SUFFIXES = {"python": ".py", "javascript": ".js", "shell": ".sh"}
PATHS = [path for language in SUFFIXES for path in sorted((RULES_FOLDER / language).glob("*.toml"))]


def name_of(path):
    return f"{path.parent.name}-{path.stem}"


def load(path):
    return parse_rule_file(path.read_text("utf-8"), path.name)


def effect_rows(rules):
    return [row for row in (rules.default, *rules.effects) if isinstance(row, Default)]


@pytest.mark.parametrize("path", [p for p in PATHS if "examples" in p.read_text("utf-8")], ids=name_of)
def test_examples_and_near_misses(path, tmp_path):
    rules = load(path)
    assert rules.near_misses, "a file with effects needs a near miss"
    cases = [(row, example.code, example.target) for row in effect_rows(rules) for example in row.examples]
    cases += [(None, code, None) for code in rules.near_misses]
    for number, (_, code, _) in enumerate(cases):
        (tmp_path / f"case_{number}{SUFFIXES[rules.language]}").write_text(code, "utf-8")

    inventory = take_inventory(tmp_path)

    faults = [f"{spot.source_file}: {spot.message}" for spot in inventory.blind_spots if spot.is_unread_code]
    for number, (row, code, target) in enumerate(cases):
        found = [finding for finding in inventory.findings if finding.source_file.startswith(f"case_{number}.")]
        seen = [(f.rules, f.action, [each.text for each in f.targets]) for f in found]
        if row is None:
            passed = all(finding.action == "stat" for finding in found)
        else:
            passed = any(row.id in ids and target in (None, *targets) for ids, _, targets in seen)
        if not passed:
            faults.append(f"{row.id if row else 'near miss'}: wanted {target!r}, got {seen} from {code!r}")
    assert not faults, "\n".join(faults)


def test_ids_and_modules_are_claimed_once():
    files = [load(path) for path in PATHS]
    ids = [row.id for rules in files for row in effect_rows(rules)]
    listed = [(rules.language, names) for rules in files for names in (rules.modules, *rules.inert_packages.values())]
    modules = [(language, name) for language, names in listed for name in names]
    assert sorted({each for each in ids if ids.count(each) > 1}) == []
    assert sorted({each for each in modules if modules.count(each) > 1}) == []


def test_the_header_alone_names_the_package():
    """The catalog indexes a file by what stands above its first blank line."""
    for path in PATHS:
        header, rules = tomli.loads(path.read_text("utf-8").partition("\n\n")[0]), load(path)
        assert (header.get("package", []), header.get("modules", [])) == (rules.package, rules.modules), path.name
        assert rules.language == path.parent.name, path.name


@pytest.mark.parametrize(("language", "least"), [("python", 250), ("javascript", 150)])
def test_the_packages_that_servers_use_are_described(language, least):
    files = [load(path) for path in PATHS if path.parent.name == language]
    assert len({name for rules in files for name in (*as_list(rules.package), *rules.inert_packages)}) >= least
