"""Fills the site's reference page with an entry for each public name."""

from typing import Any

import pacbound

_PLACE = "<!-- entries -->"


def _entry(name: str) -> str:
    """The names load lazily, which the generator cannot follow, so it is told where each lives."""
    thing = getattr(pacbound, name)
    home = f"{thing.__module__}.{thing.__name__}" if callable(thing) else thing.__name__
    return f"::: {home}\n    options:\n      heading: {name}\n      toc_label: {name}\n"


def on_page_markdown(markdown: str, **_: Any) -> str:
    names = sorted((name for name in dir(pacbound) if name != "__version__"), key=str.lower)
    return (
        markdown.replace(_PLACE, "\n".join(map(_entry, names))) if _PLACE in markdown else markdown
    )
