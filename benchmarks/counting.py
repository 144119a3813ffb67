"""Where the counting form stops being vacuous: from statistics, and on real runs."""

import statistics

import pacbound
from pacbound.core.numbers import gap_text
from pacbound.readers.features import with_given_features
from pacbound.report.calculations import solution_text
from pacbound.report.markdown import markdown_table
from pacbound.theory.ladder import Measured

# They were chosen on seed 0, which is therefore left out.
SETTINGS = {"protocol": "paper", "epochs": 300, "learning_rate": 0.02, "margin": 0.002}
SEEDS = range(1, 6)


def papers_centre() -> None:
    for decoder in ("td", "sm"):
        spec = {"decoder": decoder, "layers": 2, "width": 48, "norm": 12.5}
        stats = pacbound.graph_stats("UMLS-43", spec, form="counting")
        for field in ("sample_size", "parameter_count"):
            print(solution_text(pacbound.solve(stats, field, form="counting"), None))


def row(graph: pacbound.Graph, width: int) -> list[str]:
    spec = pacbound.ModelSpec.preset("transe", width=width, norm=3)
    runs = [pacbound.train(graph, spec, SETTINGS, keep_split=False, seed=seed) for seed in SEEDS]
    found = [Measured(run.model, run.evidence).bound("counting") for run in runs]
    return [
        str(width),
        f"{pacbound.run_stats(runs[0], 'counting').parameter_count:,}",
        f"{statistics.median(run.full_loss for run in runs):.1%}",
        gap_text(statistics.median(bound.gap for bound in found)),
        gap_text(statistics.median(bound.free_bound for bound in found)),
        f"{sum(bound.proven and not bound.vacuous for bound in found)} of {len(found)}",
    ]


def main() -> None:
    papers_centre()
    graph = with_given_features(pacbound.read_graph("FB15K237"))
    header = "Width", "M", "Error", "Counting form", "Trivial bound", "Proven and not vacuous"
    print(markdown_table(header, (row(graph, width) for width in (1, 2, 3, 4))))


if __name__ == "__main__":
    main()
