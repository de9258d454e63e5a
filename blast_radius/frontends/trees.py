"""Runs tree-sitter within limits. Its memory and time follow its steps, which a file's size says little about."""

from tree_sitter import Node, Parser

from blast_radius.frontends.allowance import Allowance, LimitError

_STEPS_BETWEEN_REPORTS = 100
# The Bash scanner goes back to the start of the line for each expansion in a here-document. Small pieces show that.
_PIECE_BYTES = 256
_MOST_BYTES_SCANNED = 200_000_000
_MOST_OPEN_BRACKETS = 200_000
_BRACKETS_AT_A_TIME = 1000
_AS_ROUND = bytes.maketrans(b"[]{}", b"()()")
_NOT_BRACKETS = bytes(range(256)).translate(None, b"()[]{}")


class Trees:
    """All the parses of one file share its limits."""

    def __init__(self, most_steps: int) -> None:
        self._steps = Allowance(most_steps, "parser steps")
        self._bytes = Allowance(_MOST_BYTES_SCANNED, "bytes scanned by the parser")
        self._refusal: LimitError | None = None

    def parse(self, parser: Parser, data: bytes) -> Node:
        _check_nesting(data)

        def read(offset: int, _: object) -> bytes:
            return data[offset : offset + _PIECE_BYTES] if self._affords(self._bytes, _PIECE_BYTES) else b""

        def must_stop(_offset: int, _has_error: bool) -> bool:
            return not self._affords(self._steps, _STEPS_BETWEEN_REPORTS)

        try:
            return parser.parse(read, progress_callback=must_stop).root_node
        finally:
            if self._refusal:
                parser.reset()  # Or it would take the next file for the rest of this one.
                raise self._refusal

    def _affords(self, allowance: Allowance, amount: int) -> bool:
        """An exception cannot pass through the parser, so it is kept for later."""
        try:
            allowance.spend(amount)
        except LimitError as error:
            self._refusal = self._refusal or error
        return self._refusal is None


def _check_nesting(data: bytes) -> None:
    """Brackets that stay open take the most memory for each step. The limit leaves room for those in strings."""
    if len(data) <= _MOST_OPEN_BRACKETS:
        return
    brackets, depth = data.translate(_AS_ROUND, _NOT_BRACKETS), 0
    for start in range(0, len(brackets), _BRACKETS_AT_A_TIME):
        piece = brackets[start : start + _BRACKETS_AT_A_TIME]
        depth = max(depth + 2 * piece.count(b"(") - len(piece), 0)
        if depth > _MOST_OPEN_BRACKETS:
            raise LimitError(f"is over the limit of {_MOST_OPEN_BRACKETS:,} open brackets")
