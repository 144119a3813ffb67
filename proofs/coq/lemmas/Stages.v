(** The layerwise rules, applied stage by stage, limit how far a score of a measured network moves. *)

From Paper Require Import Measures Layerwise Explicit.

Section Measured.
  Variables (x : stats) (stages : nat -> stage) (net : network) (plan : arrangement).
  Variables (W moved : nat -> matrix) (epsilon : R).
  Let d := max_dimension x.
  Let before := placed (matrix_count x) plan W.
  Let after := placed (matrix_count x) plan moved.
  Hypothesis Hepsilon : 0 < epsilon.
  Hypothesis Hmoved : forall k, (k < matrix_count x)%nat -> spectral_at_most d epsilon (change (W k) (moved k)).

  Lemma measured_slot_fits y place l :
    slot_is_measured x plan W epsilon y place l -> slot_fits d (slot_norm y) (slot_shift y) before after place l.
  Proof.
    intros (Hw & Hnorm & [E|[E Hzero]]); unfold slot_fits, before, after; rewrite E, placed_changes;
      repeat split; auto; try lra.
    - apply placed_is_spectral; [lra|easy].
    - unfold placed. rewrite Hzero. apply zero_is_spectral. lra.
  Qed.

  Lemma rows_move slots : is_measured x stages net plan W epsilon slots -> forall l, (l <= layers x)%nat ->
    (forall v, near d (longest_entity (stages l)) (fst (movements x stages l))
                    (entity_row d net before l v) (entity_row d net after l v)) /\
    (forall k, near d (longest_relation (stages l)) (snd (movements x stages l))
                    (relation_row d net before l k) (relation_row d net after l k)).
  Proof.
    intros [Hrows Hlayers _]. induction l as [|l IH]; intros Hl.
    - assert (Hsame : forall u, sub u u = zero) by (intros; by_entries).
      split; intros v; (split; [now apply (Hrows O)|simpl; rewrite Hsame, norm_zero; lra]).
    - destruct (IH ltac:(lia)) as [Hh Hr], (Hlayers l Hl) as [Hfits Hslots].
      cbn [movements]. destruct (movements x stages l) as [h r]. cbn [fst snd] in *.
      split; intros v; (split; [now apply (Hrows (S l))|eapply Rle_trans]).
      + apply (next_entities (at_stage x (stages l)) net before after l
                 (slot_norm (stages l)) (slot_shift (stages l)) _ _ _ _ Hh Hr v Hfits).
        intros. apply measured_slot_fits, Hslots. simpl in *. tauto.
      + unfold Rules.entities. simpl. lra.
      + apply (next_relations x net before after l (slot_norm (stages l)) (slot_shift (stages l)) _ _ Hr).
        apply measured_slot_fits, Hslots. simpl. tauto.
      + unfold Rules.relations. lra.
  Qed.

  Let top := stages (layers x).

  Lemma td_moves t j : fits x net -> is_measured x stages net plan W epsilon [Head; Translation; Tail] ->
    Rabs (TD x net after t j - TD x net before t j) <= score_movement x stages Rules.td.
  Proof.
    intros Hfits H. destruct (rows_move _ H _ (le_n _)) as [Hh Hr]. eapply Rle_trans.
    - apply (translational_score x net before after _ (slot_norm top) (slot_shift top) _ _ _ _ Hh Hr);
      [apply Hfits|].
      intros. now apply measured_slot_fits, H.
    - unfold score_movement, Rules.td, top. lra.
  Qed.

  Lemma sm_moves t j : is_measured x stages net plan W epsilon [Bilinear] ->
    Rabs (SM x net after t j - SM x net before t j) <= score_movement x stages Rules.sm.
  Proof.
    intros H. destruct (rows_move _ H _ (le_n _)) as [Hh _]. eapply Rle_trans.
    - apply (semantic_score x net before after _ (slot_norm top) (slot_shift top) _ _ Hh), measured_slot_fits, H.
      now left.
    - unfold score_movement, Rules.sm, top. lra.
  Qed.
End Measured.
