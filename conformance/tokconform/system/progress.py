"""How a check tells of what it is doing."""


class Progress:
    """This one tells nobody. The command has one for a terminal, and one for a log."""

    def update(self, doing: str, done: int = 0, total: int | None = None, cases: int = 0) -> None:
        """`done` and `total` count units of work."""

    def say(self, sentence: str) -> None:
        """Tell of something that should not wait for the report."""
