"""The published scoreboard as one page, which needs no network and has no script."""

from importlib.resources import files

from tokconform.report import text
from tokconform.report.html import asset, digest, safe
from tokconform.report.scoreboard import published, table


def _own(name: str) -> str:
    return (files("tokconform.report.scoreboard") / name).read_text(encoding="utf-8")


def render(board: published.Published) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=safe,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    style = asset("report.css") + _own("page.css")
    return environment.from_string(_own("page.html")).render(
        board=board,
        published=published,
        table=table,
        text=text,
        style=style,
        style_digest=digest(style),
    )
