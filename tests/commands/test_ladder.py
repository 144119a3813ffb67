"""The whole ladder in one call, for a run, a folder, a certificate and any other model."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import hypergeom

import pacbound
from pacbound.claims.claim import reason_of
from pacbound.claims.reasons import Code, Reason
from pacbound.core.graph import subset, with_source
from pacbound.core.splits import labelled_pool
from pacbound.learn import committee
from pacbound.readers.generated import generated_graph
from pacbound.results.ladder import ladder_report
from pacbound.theory.bounds import FORM_TITLES as FORM_NAMES
from tests.wording import code_of, naming, numbers_in

POOL = labelled_pool(generated_graph(30, 3, 300, kinds=3), "uniform", 0)[0]
IN_TRAIN = np.random.default_rng(0).permutation(len(POOL)) < 0.8 * len(POOL)
SPLIT = with_source(POOL, in_train=IN_TRAIN)
FORM_TITLES = ["paper", "explicit", "counting", "layerwise", "witness"]


def by_length(triples):
    return [[1, -1, 0, np.nan][len(h + t) % 2 + 2 * (h == "kind0-0")] for h, _, t in triples]


@pytest.fixture
def witnesses(monkeypatch, tmp_path):
    """The log and the margins of each witness that is trained, with an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    vote, trained = committee._vote, []

    def recorded(log, *more):
        trained.append((log, vote(log, *more)))
        return trained[-1][1]

    monkeypatch.setattr(committee, "_vote", recorded)
    return trained


def imported(graph=SPLIT, model=by_length, **options):
    return pacbound.import_model(model, graph, **{"assume_uniform": True, **options})


def test_the_witness_rung_against_a_plain_loop(witnesses):
    run = imported(margin=0.3)
    ladder = pacbound.bounds(run)
    ((log, margins),) = witnesses
    names, checked, unseen = log.pool.names(), log.split.checked, log.split.unseen
    assert {names[i] for i in unseen} == set(POOL.names(~IN_TRAIN))
    errors = sum((margins[i] > 0) != log.pool.labels[i] for i in checked)
    size = len(checked) + len(unseen)
    most = (
        max(k for k in range(size) if hypergeom.cdf(errors, size, k, len(checked)) > 0.05) - errors
    )
    answers = by_length(names)
    differ = sum(answers[i] != (1 if margins[i] > 0 else -1) for i in unseen)
    ties = sum(answers[i] not in (1, -1) for i in unseen)
    for count, end in ((min(most + differ, len(unseen)), "gap"), (max(ties, differ - most), "low")):
        gap = (IN_TRAIN.sum() * run.train_error + count) / len(POOL) - run.margin_loss
        assert getattr(ladder["witness"], end) == pytest.approx(gap)
    assert ties and ladder.unseen_error.low <= run.unseen_error <= ladder.unseen_error.high
    worst = (IN_TRAIN.sum() * run.train_error + len(unseen)) / len(POOL)
    assert ladder.free_bound == pytest.approx(worst - run.margin_loss)


def test_one_witness_serves_every_run_on_a_split_however_its_file_is_ordered(witnesses):
    shuffled = subset(SPLIT, np.random.default_rng(1).permutation(len(SPLIT)))
    featured = pacbound.with_features(shuffled, np.eye(len(POOL.entities))[:, :5])
    pacbound.bounds(imported())
    for graph, more in ((shuffled, {"protocol": "paper"}), (featured, {"keep_split": True})):
        pacbound.bounds(pacbound.train(graph, {"width": 4}, epochs=1, seed=3, **more))
    assert len(witnesses) == 1


def test_the_witness_reads_no_label_outside_its_support(witnesses):
    pacbound.bounds(imported())
    log, margins = witnesses[0]
    is_support = np.isin(np.arange(len(POOL)), log.split.support)
    labels = np.where(is_support, POOL.labels, 1 - POOL.labels).astype(np.int8)
    pacbound.bounds(imported(replace(SPLIT, labels=labels)))
    assert (witnesses[1][1] == margins).all()


def test_a_damaged_or_unwritable_cache_costs_only_time(witnesses, monkeypatch, tmp_path):
    gap = pacbound.bounds(imported())["witness"].gap
    (kept,) = tmp_path.rglob("*.safetensors")
    kept.write_text("cut short")
    assert pacbound.bounds(imported())["witness"].gap == gap
    monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
    assert pacbound.bounds(imported())["witness"].gap == gap


@pytest.mark.parametrize(("decoder", "theorem"), [("transe", "4.4"), ("distmult", "4.5")])
def test_under_the_papers_protocol_only_the_witness_is_proven(decoder, theorem):
    spec = {"decoder": decoder, "width": 4}
    ladder = pacbound.bounds(pacbound.train(POOL, spec, protocol="paper", epochs=1))
    assert list(ladder) == FORM_TITLES and ladder["counting"].theorem == theorem
    assert [form for form, rung in ladder.items() if rung.proven] == ["witness"]
    assert code_of(ladder["explicit"]) is Code.TRAINING_GRAPH
    assert "<table>" in ladder._repr_html_() and "aligned" in ladder["witness"].latex


def test_a_published_split_needs_the_users_word_or_a_fresh_draw():
    def witness(**options):
        run = pacbound.train(SPLIT, {"width": 4}, protocol="paper", epochs=1, **options)
        return pacbound.bounds(run)["witness"]

    assert (
        code_of(unproven := witness()) is Code.PUBLISHED_SPLIT
        and "--no-keep-split" in unproven.withheld
    )
    assert witness(assume_uniform=True).proven and witness(keep_split=False).proven


def test_a_model_that_is_no_reed_says_why_its_other_rungs_are_absent(cli):
    run = imported()
    run.save("run")
    rungs = cli.json("bound run")["rungs"]
    assert rungs["witness"]["proven"] and cli.json("verify run")["verified"]
    for form in FORM_TITLES[:-1]:
        assert rungs[form]["gap"] is None and rungs[form]["withheld"] == Code.SCORES_ALONE.value
    assert Code.SCORES_ALONE.value in cli("bound run").stdout
    with pytest.raises(pacbound.InputError, match=naming(Code.SCORES_ALONE.value)):
        pacbound.run_stats(run)


def test_training_on_the_facts_alone_keeps_the_datas_split_and_cannot_stand_for_one():
    facts = POOL.names(IN_TRAIN & (POOL.labels == 1))
    assert pacbound.bounds(imported(training=facts))["witness"].checked == IN_TRAIN.sum()
    assert code_of(pacbound.bounds(imported(POOL, training=facts))["witness"]) is Code.LABELS_DIFFER


def test_a_fitted_threshold_leaves_only_the_witness_proven():
    network = pacbound.train(POOL, pacbound.ModelSpec.preset("distmult", width=4), epochs=1).model
    ladder = pacbound.bounds(imported(model=network, threshold="fit"))
    assert ladder["witness"].proven and code_of(ladder["explicit"]) is Code.FITTED_THRESHOLD
    assert pacbound.bounds(imported(model=network))["explicit"].proven


def test_a_folder_gives_the_runs_ladder_without_its_data(cli, write, witnesses):
    write("".join("\t".join(x) + "\n" for x in POOL.names(POOL.labels == 1)), "facts.tsv")
    shown = cli.json("train facts.tsv --width 4 --epochs 1 --out run")
    shutil.rmtree(next(Path().rglob("witnesses")))
    assert cli.json("verify run")["verified"] and len(witnesses) == 1
    Path("run/witness.safetensors").write_bytes(committee.witness_bytes(-witnesses[0][1]))
    assert "witness.safetensors" in cli("verify run", status=1).stdout
    Path("facts.tsv").unlink()
    found = cli.json("bound run --plot ladder.png")
    assert (found["rungs"], found["measured_gap"]) == (shown["rungs"], shown["gap"])
    assert Path("ladder.png").exists() and "--layers" in cli.error("bound run --layers 2")


def test_verify_notices_a_changed_witness_rung_without_the_data(cli):
    imported().save("run")
    result = json.loads(Path("run/result.json").read_text())
    result["rungs"]["witness"]["gap"] /= 2
    Path("run/result.json").write_text(json.dumps(result))
    assert "rungs.witness.gap" in cli("verify run", status=1).stdout


def test_a_certified_model_is_its_own_witness_and_pays_for_its_tries(cli):
    found = cli.json("certify --width 4 --epochs 1 --tries 4 --out result")
    ladder, evidence = pacbound.bounds("result"), found["evidence"]
    errors = (
        evidence["train_size"] * evidence["train_error"] + found["certificate"]["unseen_errors"]
    )
    expected = errors / evidence["total_size"] - evidence["margin_loss"]
    assert ladder["witness"].gap == pytest.approx(expected)
    terms = ladder["counting"].terms
    assert terms["confidence"] == pytest.approx(np.log(4 * terms["theta"] / (0.05 / 4)))
    assert ladder["counting"].delta == 0.05 and ladder.measured_gap <= ladder["witness"].gap


def test_too_few_triples_leave_each_rung_with_its_reason():
    few = with_source(subset(POOL, slice(6)), in_train=np.arange(6) < 3)
    ladder = pacbound.bounds(pacbound.train(few, {"width": 4}, protocol="paper", epochs=1))
    assert code_of(ladder["explicit"]) is Code.TOO_FEW_TRIPLES
    assert reason_of(ladder["witness"]) == Reason(Code.TOO_FEW_FOR_WITNESS, {"fewest": 5})
    assert ladder["witness"].withheld in ladder.statement


@pytest.mark.extra
@pytest.mark.full_witness
@pytest.mark.parametrize("decoder", ["td", "sm"])
def test_on_a_fresh_split_of_umls_43_the_proven_gap_is_near_the_measured(decoder, paper_data):
    run = pacbound.train("UMLS-43", {"decoder": decoder}, protocol="paper", keep_split=False)
    witness = pacbound.bounds(run)["witness"]
    assert witness.proven and run.gap <= witness.gap < run.gap + 0.007


def test_the_plot_shows_gaps_below_zero(cli):
    run = imported(margin=2)  # no score reaches it, so the margin loss is 1
    run.save("run")
    assert pacbound.bounds(run)["witness"].gap < 0
    cli("bound run --plot ladder.svg")
    picture = Path("ladder.svg").read_text("utf-8")  # it has each text in a comment
    assert all(text in picture for text in (FORM_NAMES["witness"], f"{run.gap:.4f}", "rivial"))


def test_the_first_limits_do_not_depend_on_the_scale_of_the_scores():
    scores = np.where(np.random.default_rng(0).random(len(POOL)) < 0.9, 1, -1) * (POOL.labels - 0.5)
    large, small = (pacbound.bounds(imported(model=factor * scores)) for factor in (100, 0.01))
    errors = (scores > 0) != POOL.labels
    for ladder in (large, small):
        assert ladder.error_gap == pytest.approx(errors.mean() - errors[IN_TRAIN].mean())
        assert ladder.error_gap_limits.low <= ladder.error_gap <= ladder.error_gap_limits.high
    assert small.error_gap_limits.high == large.error_gap_limits.high == large["witness"].gap
    assert small.statement.split(". ")[0] == large.statement.split(". ")[0]
    assert small.measured_gap < -0.8 and "negative" in small.statement
    assert "negative" not in large.statement


def test_the_headline_is_the_witness_even_where_another_bound_is_smaller():
    ladder = pacbound.bounds(imported())
    smaller = replace(ladder["witness"], name="layerwise", high=ladder["witness"].gap - 0.01)
    both = replace(ladder, _bounds={**ladder, "layerwise": smaller})
    assert ladder_report(both).headline is ladder["witness"] and both.statement == ladder.statement


def test_a_ladder_is_printed_and_plotted():
    from matplotlib import pyplot

    run = pacbound.train(POOL, {"width": 4}, epochs=1)
    ladder = pacbound.bounds(run)
    for text in (str(ladder), ladder.latex):
        assert all(part in text for part in (FORM_NAMES["layerwise"], "rivial", f"{run.gap:.4f}"))
    assert ladder["paper"].withheld in str(ladder["paper"])
    assert "95%" in numbers_in(str(ladder["explicit"])) - numbers_in(str(ladder["paper"]))
    figure, (left, right) = pyplot.subplots(1, 2)
    assert ladder.plot(ax=right) is figure and (len(left.patches), len(right.patches)) == (0, 8)
    assert ladder.plot() is pyplot.gcf() is not figure
    pyplot.close("all")


@pytest.mark.extra
def test_the_table_in_latex_compiles(here):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    trained = pacbound.train(POOL, {"width": 4}, epochs=1, worst_case=True)
    results = trained, imported(margin=2), pacbound.certify(POOL, {"width": 4}, epochs=1)
    tables = "\n\n".join(r"\noindent" + pacbound.bounds(result).latex for result in results)
    Path("t.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{tables}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_the_norms_are_those_of_the_networks_matrices():
    run = pacbound.train(POOL, {"width": 4, "layers": 2}, epochs=1)
    matrices = run.model.layers[1].expand(None)["entity"].family
    last = matrices.matrix(matrices.count - 1).detach().numpy()
    assert run.norms["layer 2: W_r, (self-loop)"] == pytest.approx(
        {"frobenius": np.linalg.norm(last), "spectral": np.linalg.norm(last, 2)}
    )
    largest = max(norms["frobenius"] for norms in run.norms.values())
    assert largest == pytest.approx(pacbound.run_stats(run, "explicit").max_norm)
    assert f"true score: bilinear, {POOL.relations[0]}" in run.norms
