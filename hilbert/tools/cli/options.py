"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Folders = Annotated[
    list[Path] | None,
    typer.Option("--path", metavar="FOLDER", help="Look for modules here too; may be repeated.", show_default=False),
]
EngineChoice = Annotated[Literal["auto", "numpy", "native"], typer.Option(help="What runs the code.")]
