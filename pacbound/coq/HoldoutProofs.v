(** The holdout limit fails only on draws whose count of errors is improbably low. *)

From Coq Require Import Lia Lra.
From Pacbound Require Import Sampling SamplingProofs.

(** Outcomes that each have at most [few] outcomes at or below them are at most that many. *)
Lemma low_outcomes_are_few {X} (value : X -> nat) (outcomes : list X) (few : R) (top : nat) :
  (0 <= few)%R -> forall low : X -> bool,
  (forall x, In x outcomes -> low x = true ->
     value x < top /\ (INR (count (fun y => value y <=? value x) outcomes) <= few)%R) ->
  (INR (count low outcomes) <= few)%R.
Proof.
  intros Hfew low. induction top as [|top IH]; intros H.
  - rewrite count_none; [easy|]. intros x Hx. specialize (H x Hx).
    destruct (low x); [|easy]. now destruct H.
  - destruct (Rle_dec (INR (count (fun y => value y <=? top) outcomes)) few) as [Hle|Hgt].
    + eapply Rle_trans; [apply le_INR, count_le|exact Hle].
      intros x Hx Hlow. apply Nat.leb_le. destruct (H x Hx Hlow). lia.
    + apply IH. intros x Hx Hlow. destruct (H x Hx Hlow) as [Htop Hrare]. split; [|easy].
      destruct (Nat.eq_dec (value x) top) as [<-|]; [contradiction|lia].
Qed.

Lemma holdout_covers {A} (wrong : A -> bool) (pool : list A) n u delta :
  length pool = n + u -> (0 <= delta)%R ->
  with_confidence delta (draws n pool) (fun d =>
    forall most, holdout_limit n (count wrong (sample d)) u delta most ->
    count wrong (unseen d) <= most).
Proof.
  intros Hsize Hdelta failing Hfails. rewrite number_of_draws, Hsize.
  apply (low_outcomes_are_few (fun d => count wrong (sample d)) _ _ (S n)).
  { apply Rmult_le_pos; [easy|apply pos_INR]. }
  intros d Hd Hfailing. pose proof (errors_le wrong _ _ _ Hd) as Hk. split; [lia|].
  apply Rnot_lt_le. intros Hlikely. apply (Hfails d Hd Hfailing). intros most Hlimit.
  destruct (draw_splits _ _ _ Hd) as (_ & _ & Hcount). specialize (Hcount wrong).
  pose proof (unseen_size _ _ _ Hd). pose proof (count_le_length wrong (unseen d)).
  destruct Hlimit as [|Hrare]; [lia|]. apply Nat.nlt_ge. intros Hmore.
  rewrite draws_with_at_most, Hsize in Hlikely by easy.
  apply (Rlt_not_le _ _ Hlikely). eapply Rle_trans; [|exact Hrare].
  apply le_INR, more_wrong_is_rarer; lia.
Qed.

Lemma holdout_limit_with_fewer_errors n k u delta most more_errors : k <= more_errors <= n ->
  holdout_limit n more_errors u delta most -> holdout_limit n k u delta most.
Proof.
  intros [Hk Hn]. induction Hk as [|j _ IH]; [easy|]. intros H. apply IH; [lia|].
  destruct (Nat.le_gt_cases u most); [now left|]. destruct H as [|H]; [lia|right].
  eapply Rle_trans; [apply le_INR|exact H]. destruct n as [|n]; [lia|].
  replace (S n + u - (j + most + 1)) with (S (S n + u - (S j + most + 1))) by lia.
  rewrite one_more_wrong by lia. cbn [ways_up_to Nat.add]. unfold ways. rewrite (Nat.sub_succ n j).
  cbn [choose]. lia.
Qed.

Lemma errors_by_disagreement {A} (label witness : A -> bool) (model : A -> answer) triples :
  let errors := count (fun t => differs (model t) (label t)) triples in
  let disagreements := count (fun t => differs (model t) (witness t)) triples in
  let of_witness := count (fun t => xorb (witness t) (label t)) triples in
  count (fun t => is_tie (model t)) triples <= errors /\
  disagreements <= errors + of_witness /\ errors <= of_witness + disagreements.
Proof.
  repeat split; [apply count_le|apply count_cover..];
    intros t _; destruct (model t) as [[]|], (label t), (witness t); auto.
Qed.
