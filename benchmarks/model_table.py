"""Every preset's matrix count, bounds and certificate, as a Markdown table."""

import argparse

import pacbound
from pacbound.core.model_spec import PRESETS
from pacbound.core.numbers import limit_text, power_text
from pacbound.report.markdown import markdown_table

HEADER = ["Model", "N_w, own", "N_w, general", "Paper", "Explicit", "Layerwise", "Certificate"]
SPECS = {**PRESETS, "rgcn --bases 8": pacbound.ModelSpec.preset("rgcn", bases=8)}


def row(data: str, name: str) -> list[str]:
    result = pacbound.certify(data, SPECS[name])
    counts = [str(result.model.layout.matrix_count(general)) for general in (False, True)]
    gaps = [
        power_text(result.bounds[form].log10_gap) for form in ("paper", "explicit", "layerwise")
    ]
    return [f"`{name}`", *counts, *gaps, limit_text(result.certificate.unseen_limit)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="UMLS-43")
    data = parser.parse_args().data
    print(markdown_table(HEADER, (row(data, name) for name in SPECS)))


if __name__ == "__main__":
    main()
