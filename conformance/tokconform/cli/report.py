"""`tokconform report`: render saved reports again, join them, or merge shards."""

from pathlib import Path
from typing import Annotated

import typer

from tokconform.core.model import CheckError


def command(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="Folders that `tokconform check` wrote."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Where to write. By default one report is rendered in place, "
            "and several are joined into tokconform-report/.",
        ),
    ] = None,
) -> None:
    """Render a saved report again, join several into a scoreboard, or merge shards."""
    from tokconform.report import merge, regressions, store, terminal
    from tokconform.report.folder import refuse_foreign_files

    folders = [path.parent if path.name == "report.json" else path for path in folders]
    if out is None:
        out = folders[0] if len(folders) == 1 else Path("tokconform-report")
    places = [folder.resolve() for folder in folders]
    for folder, place in zip(folders, places, strict=True):
        if places.count(place) > 1:
            raise CheckError(f"{folder} is given twice. Give each report and each shard once.")
    saved = {folder: store.load(folder) for folder in folders}
    refuse_foreign_files(out)
    # Even a lone shard is joined: that is what notices that the others are missing.
    joined = merge.join(saved)
    if out.resolve() not in places:
        joined.notes += merge.join_divergences(saved, joined, out)
        store.save(joined, out)
        regressions.write(
            joined,
            out,
            lambda run: (p for f in folders for p in f.glob(f"{regressions.probe_folder(run)}/*")),
        )
    elif len(folders) == 1:
        if not (out / merge.DIVERGENCES).exists():
            joined.notes.append(f"This folder has no {merge.DIVERGENCES}.")
        store.write_views(joined, out)
    else:
        raise CheckError(f"Joining into {out} would overwrite that report. Choose another --out.")
    store.write_step_summary(joined)
    terminal.print_scoreboard(joined)
    terminal.print_matrix(joined)
    terminal.print_summary(joined, out)
    raise typer.Exit(joined.status)
