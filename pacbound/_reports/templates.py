"""Filling in a report: one HTML file with no script and nothing to fetch."""

import datetime
from pathlib import Path
from typing import Any

import jinja2

from .._base.numbers import limit_text


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(limit=limit_text, count="{:,}".format)
    return environment.get_template(template).render(date=datetime.date.today(), **values)
