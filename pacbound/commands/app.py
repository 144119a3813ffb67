"""Build and run the `pacbound` command line, and turn errors into one-line messages."""

import functools
import importlib
import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NoReturn

import typer

from ..cli import console
from ..cli.flags import SPELLING, CommandWithHeadings
from ..core.allocator import keep_freed_memory
from ..core.errors import InputError, spelled
from ..core.version import VERSION
from ..report.terminal import printable

# Each command has a module of the same name here, with a function such as `bound_command`.
COMMANDS = (
    "bound",
    "train",
    "certify",
    "rank",
    "plan",
    "sample",
    "audit",
    "label",
    "compare",
    "sweep",
    "stress",
    "verify",
    "inspect",
)


def _stop(message: str, status: int = 2) -> NoReturn:
    """Print a message to standard error, and exit with this status."""
    print(f"pacbound: {printable(message)}", file=sys.stderr)
    raise typer.Exit(status)


def _discard_output() -> None:
    """Flush standard output, and redirect it to the null device if that fails.

    Otherwise Python would try to write the same output again at exit, and print a second error.
    """
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that any error that a user can cause prints one line, not a traceback."""

    @functools.wraps(command)
    def guarded(**values: Any) -> None:
        try:
            with spelled(SPELLING):
                command(**values)
            sys.stdout.flush()
        except KeyboardInterrupt:
            _stop(
                "interrupted; earlier results are unchanged, and a sweep resumes if you run it "
                "again",
                130,
            )
        except (InputError, ArithmeticError) as error:
            _stop(str(error))
        except BrokenPipeError:  # the program that reads the output, such as `head`, has exited
            _discard_output()
            raise typer.Exit(141) from None
        except OSError as error:
            _discard_output()
            reason = error.strerror or str(error)
            _stop(f"{reason}: {error.filename}" if error.filename else reason)
        except (MemoryError, RuntimeError) as error:
            if not isinstance(error, MemoryError) and "memory" not in str(error):
                raise
            _stop(
                "out of memory; use less data or, if a model is trained, a smaller width or batch "
                "size"
            )

    return guarded


def _print_version(wanted: bool) -> None:
    """Print the version and exit, if `wanted` is true."""
    if wanted:
        print(f"pacbound {VERSION}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Say how wrong a knowledge-graph model can be, with proof."""


def app_of(arguments: Sequence[str] = ()) -> typer.Typer:
    """Return the Typer app, with only the command that the arguments name, or else with all.

    Not importing the other commands saves half a second.
    """
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_about)
    for name in [x for x in COMMANDS if x in arguments[:1]] or COMMANDS:
        module = importlib.import_module(f".{name}", __package__)
        command = _guarded(getattr(module, f"{name}_command"))
        summary = (command.__doc__ or "").partition("\n")[0]
        app.command(name, cls=CommandWithHeadings, short_help=summary)(command)
    return app


def run() -> None:
    """Set up the memory allocator, the streams and warnings, and run the command in `sys.argv`."""
    keep_freed_memory()
    warnings.showwarning = lambda message, *_, **__: console.tell(str(message))
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # it is closed, but the command can still save its files
            setattr(sys, name, open(os.devnull, "w", errors="backslashreplace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    app_of(sys.argv[1:])(prog_name="pacbound")
