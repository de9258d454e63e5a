"""What a batch came to."""

from collections import Counter
from collections.abc import Iterable, Sequence

from blast_radius.batch.job import Result

_VERDICTS = {"passed": "passed", "violation": "failed", "cannot-vouch": "not vouched for", "error": "not scanned"}
_CAUSES = {"target": "bad or missing", "unavailable": "server not reached", "timeout": "timed out", "crash": "crashed"}
_MOST_NAMED = 8


def summarise(results: Sequence[Result], total: int) -> str:
    verdicts = Counter(result.verdict for result in results)
    counted = ", ".join(f"{verdicts[verdict]} {word}" for verdict, word in _VERDICTS.items() if verdicts[verdict])
    done = str(total) if len(results) == total else f"{len(results)} of {total}"
    lines = [f"{done} target{'s' * (total != 1)}: {counted or 'none scanned'}."]
    scanned = [result.blind_spots for result in results if not result.cause]
    unknown = [{name for kind, name in spots if kind == "unknown-package"} for spots in scanned]
    if scanned:
        whole = _share(sum(result.complete for result in results), len(scanned))
        lines.append(f"Fully read: {whole}. With no unknown package: {_share(unknown.count(set()), len(scanned))}.")
    kinds = (kind for spots in scanned for kind in {kind for kind, _ in spots} - {"unknown-package"})
    lines += _commonest("Other blind spots", kinds)
    lines += _commonest("Unknown packages", (name for names in unknown for name in names))
    lines += _commonest("Not scanned", (_CAUSES[result.cause] for result in results if result.cause))
    return "\n".join(lines)


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part * 100 // whole}%)"


def _commonest(title: str, names: Iterable[str]) -> list[str]:
    counts = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]))
    shown = ", ".join(f"{name} ({count})" for name, count in counts[:_MOST_NAMED])
    return [f"{title}: {shown}" + f", and {len(counts) - _MOST_NAMED} more" * (len(counts) > _MOST_NAMED)] * bool(
        counts
    )
