"""The `sondecast` command.

Each subcommand is the `command` of the module with its name. Those modules import the rest of the package inside
their functions, which keeps `--help` quick.
"""

import gc
import logging
import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from sondecast.domain.errors import SondecastError
from sondecast.state.heap import tune_heap

_MODULES = {name.rstrip("_"): name for _, name, _ in pkgutil.iter_modules(__path__) if not name.startswith("_")}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{_MODULES[cmd_name]}").command if cmd_name in _MODULES else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SondecastError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="sondecast")
def main() -> None:
    """Live water quality forecasts, indices and alarms."""
    logging.basicConfig(format="%(message)s")
    # Importing and decoding make many containers, and at the default threshold collecting them takes much of the time.
    gc.set_threshold(50_000)
    tune_heap()
    # NumPy's matrices here are small, and its other threads would spin on the cores that the model and the store need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
