"""List every reason why a claim may not be proven, each as a code with one sentence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, unique


@unique
class Code(Enum):
    """A kind of reason why a claim is not proven.

    Its value is its sentence, which reads on from "because". A `Reason` fills in the braces.
    """

    # Nothing shows that the checked triples are a uniform draw.
    NO_DRAW = (
        "nothing shows that the checked triples are a uniform draw from the pool. Draw them with "
        "`pacbound sample`, or pass --assume-uniform if they are one"
    )
    PUBLISHED_SPLIT = (
        "a published split is seldom a uniform draw. Let pacbound draw one with --no-keep-split, "
        "or pass --assume-uniform if this one is"
    )
    GENERATED_IN_PAIRS = (
        "each generated false triple joins the same part as the true one that it was made from, "
        "so a kept split is no uniform draw, whatever its true triples are. Let pacbound draw the "
        "split, or give false triples of your own"
    )
    UNKNOWN_TRAINING_TRIPLES = (
        "nothing says which triples the model was trained on, so pacbound drew a split, and the "
        "measured gap says nothing of unseen triples. Pass its training triples to import_model "
        "with training="
    )
    IMPORTED_SPLIT = (
        "nothing shows that the training triples are a uniform draw. A published split seldom is, "
        "and PyKEEN's own split() is not, since it keeps every entity in training. If yours is, "
        "pass assume_uniform=True"
    )
    GIVEN_CHECKED_FACTS = (
        "nothing shows that the checked facts are a uniform draw, and a published split seldom is. "
        "If they are, pass --assume-uniform"
    )
    FACTS_BEYOND_THE_DATA = (
        "the limits reach beyond the data only if those are a uniform sample of all true facts, "
        "and nothing shows that. If they are, pass --assume-uniform"
    )
    GIVEN_COMPARED_FACTS = (
        "nothing shows that the facts are a uniform draw. If they are, pass --assume-uniform"
    )

    # A test shows that they are not.
    UNSEEN_DIFFER = (
        "the checked and the unseen triples differ clearly in their {shift}, so the checked ones "
        "are no uniform draw. Draw them with `pacbound sample`"
    )
    LABELS_DIFFER = (
        "the training and the unseen triples differ clearly in their share of true ones "
        "({excess}), so they are no uniform draw. The training triples must include their share "
        "of the false ones too"
    )
    PARTS_DIFFER = (
        "the checked and the training facts differ clearly in their {shift}, so the split is no "
        "uniform draw. Let pacbound draw the split and train the model"
    )
    PARTS_LINKED = (
        "the training facts link the checked facts' entities clearly more often than they link "
        "each other's, for instance as the same facts backwards, so the split is no uniform draw. "
        "Let pacbound draw the split and train the model"
    )
    PARTS_SWAPPED = (
        "the test part is larger than the training part, so the two seem to be swapped. Put the "
        "training part first, or name it with {option}"
    )

    # The model may have learnt from the checked triples.
    SCORE_LEAK = (
        "the drawn and the unseen triples differ clearly in their {shift}, so the model seems to "
        "have learnt from the draw. Draw afresh for this model"
    )
    PAIR_LEAK = (
        "the checked triples' entity pairs occur in the training triples clearly more often than "
        "the unseen ones' do ({excess}), so the model may have met their labels there, for "
        "instance as the same facts backwards. Take those out of its training data, or draw afresh"
    )
    LEARNT_CHECKED_FACTS = (
        "the model learnt from {count:,} of the {checked:,} checked facts, first {first}. Check it "
        "on other facts. With --split test, a model learns from a published split's training and "
        "validation parts alone"
    )
    LEARNT_CHECKED_LABELS = (
        "the model was trained on the labels of {count:,} of the checked triples. Leave its "
        "training triples out of the pool, and draw afresh"
    )
    TUNED_ON_TEST_PART = (
        "the test part ranks clearly better than the validation part ({p_value}), so the model "
        "seems to have been tuned on it. If the two are the other way round, swap them"
    )
    UNRECORDED_SCORES = (
        "the draw did not record these scores, so the model may have learnt the drawn labels. Draw "
        "afresh from the scored pool, or pass --assume-frozen if the model and its threshold "
        "were made without those labels"
    )
    CHANGED_SCORES = "the scores have changed since the draw"
    CHANGED_ANSWERS = "the models' answers have changed since the draw; draw afresh"
    SECOND_MODEL = (
        "another model was judged by these labels before, so this one may have been made to suit "
        "them. Draw afresh, or pass --assume-frozen if it was not"
    )
    REPEATED_SEED = (
        "this draw has the seed of {earlier}, so it repeats triples whose labels were known "
        "already. Draw without --seed, or pass --assume-frozen if nothing was chosen from those "
        "labels"
    )

    # Two rankings cannot be compared.
    MOVING_FILTER = (
        "ranks that are filtered by the checked facts depend on the draw, and so may their "
        "difference. Filter both by the same training facts alone, and pass "
        "--assume-fixed-filter"
    )
    UNKNOWN_FILTER = (
        "nothing shows that the same training facts filtered both tables. Rank again, or pass "
        "--assume-fixed-filter if they did"
    )
    OTHER_FILTERS = (
        "the two rankings were filtered by different training facts, so the one with more has "
        "fewer rivals to beat. Rank both with the same ones, such as all that either model "
        "learnt from"
    )

    # The limit itself does not hold, or does not say what is needed.
    CONTRADICTED = (
        "the held-back labels contradict the limit, since the true value is {truth:.4g}. Either an "
        "assumption is false, or this is one of the few splits on which it fails"
    )
    NO_CONFIDENCE_LEFT = "the draw was extended so often that no confidence is left; draw afresh"
    EXPECTED_ERROR_ONLY = "the limit is on a randomised predictor's expected error"

    # A hypothesis of the paper's theorems is not met.
    UNSTATED_CONSTANT = "the paper leaves its constant unstated"
    OWN_MATRICES = (
        "the statistics must describe the model in ReED's general form; ask for them with "
        "form='explicit'"
    )
    TRAINING_NOT_UNIFORM = "the training triples are not known to be a uniform draw"
    NO_MAIN_TERM = "without a layer the printed main term is 0, so its small value says nothing"
    OTHER_DECODER = "the statistics describe the other kind of decoder; use the other theorem"
    TRAINING_GRAPH = "the message-passing graph must be built without the training triples"
    MESSAGES_ALONG_DATA = "the model passes messages along triples of the data"
    FITTED_THRESHOLD = "the threshold was fitted to the training labels"
    FITTED_BOUNDARY = "the model's boundary may have been fitted to the training labels"
    LEARNT_OFFSETS = "the theorems do not cover offsets that were learnt from these labels"
    MISSING_NAMES = "the model lacks names of the pool, so its size depends on the split"

    # A bound cannot be computed.
    TOO_FEW_TRIPLES = "the theorems need 20 training and 20 unseen triples"
    NO_REED = "the model is no ReED: {part}"
    SCORES_ALONE = "the model is known by its scores alone"
    TOO_FEW_FOR_WITNESS = "a witness needs {fewest} training triples"
    SAVED_WITHOUT_WITNESS = "the run was saved without a witness, and its data are not at hand"
    RANDOMISED_PREDICTOR = "the certificate is for a randomised predictor"

    # A saved result holds only the sentence, and not its code.
    SAVED = "{sentence}"


@dataclass(frozen=True)
class Reason:
    """A code with the values that its sentence names. `str` gives the sentence."""

    code: Code
    values: Mapping[str, object] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        """Return the code's sentence with the values filled in."""
        return self.code.value.format_map(self.values)


def saved_reason(sentence: object) -> Reason | None:
    """Return the reason that a saved result gives as a sentence, or None if it gives none."""
    return Reason(Code.SAVED, {"sentence": sentence}) if sentence else None
