"""Generate a command's flags from its options classes.

`--help` shows only the main flags, and `--help-all` shows the rest too.
"""

import functools
import inspect
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo
from typer.core import TyperCommand

from ..core.errors import Flags, option, option_name, spelled
from ..core.records import IN_PERCENT, Options

SPELLING = Flags({"sheets": "sheet", "text_dimension": "text_features", "as_json": "json"})
Given = dict[str, Any]
_MAIN_HEADING = "Options"

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
DataArgument = Annotated[
    str,
    typer.Argument(
        help="A triples file, a folder, or umls, kinships, nations, codex-s, UMLS-43, CoDEx-M, "
        "FB15K237 or generated."
    ),
]
FolderArgument = Annotated[Path, typer.Argument(help="A folder that --out wrote.", metavar="DIR")]


@dataclass(frozen=True)
class Flag:
    """One command-line flag: the field that declares it, and its heading in the help.

    `on_parsing`, if set, is called with the flag's value before the ordinary flags are processed.
    """

    declared: FieldInfo
    heading: str
    on_parsing: Callable[..., Any] | None = None
    shows_default: bool = True


def flags_of(options: type[Options], only: str = "", omit: str = "") -> dict[str, Flag]:
    """Return a flag for each field of an options class, by the field's name.

    Each flag gets the heading of the class that first declares its field. `only` and `omit` are
    lists of field names, separated by spaces.
    """
    owners = [owner for owner in options.__mro__ if issubclass(owner, Options)]
    return {
        name: Flag(declared, [x for x in owners if name in x.model_fields][-1].heading)
        for name, declared in options.model_fields.items()
        if name in (only.split() or [name]) and name not in omit.split()
    }


def _parts_of(annotation: Any) -> list[Any]:
    """Return a type annotation and, recursively, all of its arguments."""
    return [annotation, *(x for part in typing.get_args(annotation) for x in _parts_of(part))]


def _metavar(declared: FieldInfo) -> str:
    """Return the placeholder that the help shows for a flag's value, such as N or PATH."""
    parts = [*_parts_of(declared.annotation), *declared.metadata]
    kinds = ((IN_PERCENT, "SHARE"), (int, "N"), (float, "X"), (Path, "PATH"))
    return next((name for kind, name in kinds if kind in parts), "VALUE")


def _help(flag: Flag) -> str:
    """Return a flag's help text: its field's description, with any choices and default."""
    declared = flag.declared
    text = " ".join((declared.description or "").split())
    parts = _parts_of(declared.annotation)
    choices = [part for part in parts if isinstance(part, str)]
    if any(choice not in text for choice in choices):
        text += f" Either {' or '.join(choices)}."
    has_default = (
        not declared.is_required() and declared.default not in (None, ()) and bool not in parts
    )
    return f"{text} Default {declared.default}." if has_default and flag.shows_default else text


def _parameter(name: str, flag: Flag, is_first: bool) -> inspect.Parameter:
    """Return the function parameter from which Typer makes this flag.

    Typer leaves the value as text, so that the options class parses and checks it just as it does a
    Python keyword. `is_first` says whether plain `--help` shows the flag.
    """
    annotation = flag.declared.annotation
    with spelled(SPELLING):
        spelling = option_name(name)
        if annotation == bool | None:
            spelling += f"/{option(name, False)}"
    kind: Any = bool if bool in _parts_of(annotation) else str
    if typing.get_origin(annotation) is tuple and flag.declared.default == ():
        kind = list[str]
    declared = typer.Option(
        spelling,
        help=_help(flag),
        metavar="" if kind is bool else _metavar(flag.declared),
        show_default=False,
        hidden=not is_first,
        rich_help_panel=_MAIN_HEADING if is_first else flag.heading,
        is_eager=flag.on_parsing is not None,
        callback=flag.on_parsing,
    )
    return _keyword(name, Annotated[kind | None, declared])


def _keyword(name: str, annotation: Any) -> inspect.Parameter:
    """Return a keyword-only parameter with this name and annotation, and a default of None."""
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


class CommandWithHeadings(TyperCommand):
    """A command whose help lists its flags under headings, and shows no names of types."""

    def format_options(self, context: Any, formatter: Any) -> None:
        """Write the arguments, and each group of flags that is not hidden."""
        groups: dict[str, list[tuple[str, str]]] = {}
        parameters: list[Any] = self.get_params(context)
        for parameter in (x for x in parameters if not x.hidden):
            if parameter.param_type_name == "argument":
                heading, name = "Arguments", parameter.metavar or parameter.name.upper()
            else:
                heading = getattr(parameter, "rich_help_panel", None) or _MAIN_HEADING
                name = " / ".join([*parameter.opts, *parameter.secondary_opts])
                name += f" {parameter.metavar}" if parameter.metavar else ""
            groups.setdefault(heading, []).append((name, parameter.help or ""))
        for heading, rows in groups.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _show_all_flags(context: typer.Context, wanted: bool | None) -> None:
    """Print the help with the hidden flags included, and exit. This is `--help-all`."""
    if wanted:
        for parameter in context.command.params:
            vars(parameter)["hidden"] = False
        typer.echo(context.get_help())
        raise typer.Exit


def command_line(
    example: str, first: str = "", **groups: type[Options] | Mapping[str, Flag]
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that adds groups of flags to a command's function.

    For each group, the function receives one dict of the flags that the user gave, under the
    group's keyword. `example` is added to the help. `first` names the flags that plain `--help`
    shows, in order and separated by spaces. By default it shows all.
    """
    flags = {title: flags_of(x) if isinstance(x, type) else x for title, x in groups.items()}
    every = {name: flag for group in flags.values() for name, flag in group.items()}
    shown_first = first.split() or list(every)

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, parameter in inspect.signature(function).parameters.items()
            if name not in groups
        ]
        for name in dict.fromkeys([*shown_first, *every]):
            parameters.append(_parameter(name, every[name], name in shown_first))
        if more := len(every) - len(shown_first):
            text = f"Show {more} more flags."
            longer = typer.Option("--help-all", help=text, is_eager=True, callback=_show_all_flags)
            parameters.append(_keyword("help_all", Annotated[bool | None, longer]))

        @functools.wraps(function)
        def run(help_all: bool | None = None, **values: Any) -> None:
            for title, group in flags.items():
                given = {name: values.pop(name) for name in group}
                values[title] = {name: x for name, x in given.items() if x not in (None, [])}
            function(**values)

        run.__doc__ = f"{function.__doc__}\n\nExample: pacbound {example}"
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        run.__dict__["__signature__"] = inspect.Signature(parameters)
        return run

    return decorate
