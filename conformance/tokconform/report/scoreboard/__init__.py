"""Scoreboards: the table in a report on several ports, and the pages on published packages."""

from tokconform.report.scoreboard.table import PACKAGE, VERDICT, Scoreboard, scoreboard

__all__ = ["PACKAGE", "VERDICT", "Scoreboard", "scoreboard"]
