"""Limits on the work that one file may cost. They are counted, not timed, so every machine refuses the same files."""


class LimitError(Exception):
    """Unlike a parse error, it is never the cue to read the text in another way."""


class Allowance:
    def __init__(self, most: int, what: str) -> None:
        self._most = self._left = most
        self._what = what

    def spend(self, amount: int = 1) -> None:
        self._left -= amount
        if self._left < 0:
            raise LimitError(f"is over the limit of {self._most:,} {self._what}")
