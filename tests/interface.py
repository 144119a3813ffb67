"""The public interface as a sorted list of facts, one per name, argument, flag and JSON key.

At a release, run `python tests/interface.py > tests/fixtures/interface/COMMIT.txt`.
"""

import contextlib
import dataclasses
import inspect
import json
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

import pydantic
import typer
from typer.testing import CliRunner

import models
import pacbound
from pacbound._cli.main import app

QUICK = "--epochs 2 --width 4"
GRID = 'data = "generated"\nepochs = 2\nwidth = [2, 4]\nseed = [0, 1]\n'
STATS = {
    "layers": 1,
    "max_dimension": 8,
    "matrix_count": 14,
    "max_norm": 1.0,
    "diffusion_norms": [0.5],
    "margin": 2.0,
    "train_size": 100,
    "total_size": 200,
}
POOL = [(f"e{i}", "r", "x", i / 300) for i in range(300)]
# In the order in which they run: later ones read what earlier ones wrote.
COMMANDS = (
    f"certify {QUICK} --out certified",
    f"certify {QUICK} --method pac-bayes",
    f"certify {QUICK} --method carry-over",
    f"train {QUICK} --out trained",
    "verify certified",
    "stress trained",
    "bound stats.json",
    "bound --data generated --layers 1,2 --latex",
    "sweep grid.toml --jobs 1",
    "plan --target 10% --expected-error 5%",
    "inspect pool.csv",
    "sample pool.csv --size 100 --seed 0",
    "audit pool.csv --draw sample.draw.json --threshold 0.001 --max-error 50% --out audited",
)
STORED = ("certified/result.json", "trained/result.json", "audited/result.json", "sample.draw.json")


def argument_facts(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            continue
        if parameter.name.startswith("_"):
            return  # a constructor with private arguments is pacbound's own
        yield f"argument {name}({parameter.name})"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"position {name}({parameter.name}) {place}"
        if parameter.default is parameter.empty:
            yield f"required {name}({parameter.name})"
        elif not callable(parameter.default):
            yield f"default {name}({parameter.name}) {parameter.default!r}"


def name_facts():
    for package in (pacbound, models, pacbound.symbolic):
        for name in package.__all__:
            yield f"name {package.__name__}.{name}"
            found = getattr(package, name)
            if inspect.isclass(found) and issubclass(found, pydantic.BaseModel):
                for key, field in found.model_fields.items():
                    yield f"argument {name}({key})"
                    is_required = field.is_required()
                    yield (
                        f"required {name}({key})"
                        if is_required
                        else f"default {name}({key}) {field.default!r}"
                    )
            elif inspect.isfunction(found) or name in models.__all__:
                yield from argument_facts(name, found)


def attribute_facts(path, thing):
    """What can be reached from a returned object, through the objects of ours that it holds."""
    is_model = isinstance(thing, pydantic.BaseModel)
    inherited = dir(pydantic.BaseModel) if is_model else ()
    for name in dir(thing):
        if name.startswith("_") or name in inherited:
            continue
        yield f"attribute {path}.{name}"
        with contextlib.suppress(pacbound.InputError):
            value = getattr(thing, name)
            if inspect.ismethod(value):
                yield from argument_facts(f"{path}.{name}", value)
            if isinstance(value, Mapping | tuple) and value:
                value = next(iter(value.values() if isinstance(value, Mapping) else value))
            if dataclasses.is_dataclass(value) or isinstance(value, pydantic.BaseModel):
                yield from attribute_facts(f"{path}.{name}", value)


def returned_objects():
    """By the call that returns each. The commands have run, and left their files."""
    run = pacbound.train("generated", {"width": 4}, epochs=2)
    return {
        "audit()": pacbound.audit("pool.csv", draw="sample.csv", threshold=0.001, max_error=0.5),
        "certify()": pacbound.certify("generated", {"width": 4}, epochs=2),
        "gibbs_bound()": pacbound.gibbs_bound(0.2, 5, 250, 500),
        "holdout_bound()": pacbound.holdout_bound(1, 20, 20),
        "load()": pacbound.load("certified"),
        "plan()": pacbound.plan(0.1, 0.05),
        "read_graph()": pacbound.read_graph(),
        "run_stats()": pacbound.run_stats(run),
        "sample()": pacbound.sample("pool.csv", 5, "more.csv", seed=1, delta=0.1, rounds=2),
        "sweep()": pacbound.sweep("grid.toml"),
        "symbolic.explicit": pacbound.symbolic.explicit,
        "symbolic.paper": pacbound.symbolic.paper,
        "symbolic.symbols": pacbound.symbolic.symbols,
        "td_bound()": pacbound.td_bound(STATS),
        "train()": run,
    }


def flag_facts():
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"flag {name} {flag}"
                if parameter.required:
                    yield f"required {name}({flag})"


def key_facts(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"key {path}.{key}"
            yield from key_facts(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from key_facts(f"{path}[]", inner)


def json_facts():
    Path("grid.toml").write_text(GRID)
    Path("stats.json").write_text(json.dumps(STATS))
    rows = [("head", "relation", "tail", "score"), *POOL]
    Path("pool.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    for line in COMMANDS:
        ended = CliRunner().invoke(app, [*shlex.split(line), "--json"], catch_exceptions=False)
        assert ended.exit_code == 0, ended.output
        yield from key_facts(f"[{line}] ", json.loads(ended.stdout))
        if line.startswith("sample"):
            sheet = Path("sample.csv")
            sheet.write_text(sheet.read_text("utf-8").replace(",,", ",yes,"), "utf-8")
    for name in STORED:
        yield from key_facts(f"[{name}] ", json.loads(Path(name).read_text()))


def facts():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = {*name_facts(), *flag_facts(), *json_facts()}
        for path, thing in returned_objects().items():
            found.update(attribute_facts(path, thing))
    return sorted(found)


if __name__ == "__main__":
    print(*facts(), sep="\n")
