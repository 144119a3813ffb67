(** Every network of norm at most s is within epsilon of one on a grid, and the grid is not large. *)

From Paper Require Import Vectors Logarithms.

(** The points -s, -s + spacing, ... up to s. *)
Definition levels (s spacing : R) : list R :=
  map (fun i => - s + INR i * spacing) (seq 0 (Z.to_nat (up (2 * s / spacing)))).

Fixpoint grid (values : list R) (M : nat) : list (list R) :=
  match M with
  | O => [[]]
  | S fewer => map (fun pair => fst pair :: snd pair) (list_prod values (grid values fewer))
  end.

Lemma INR_up y : 0 <= y -> y < INR (Z.to_nat (up y)) <= y + 1.
Proof. intros H. destruct (archimed y). rewrite INR_IZR_INZ, Z2Nat.id; [lra|]. apply le_IZR. lra. Qed.

Section Grid.
  Variables (s spacing : R).
  Hypotheses (Hs : 0 < s) (Hspacing : 0 < spacing).

  Lemma grid_size M : INR (length (grid (levels s spacing) M)) <= (2 * s / spacing + 2) ^ M.
  Proof.
    pose proof (INR_up (2 * s / spacing) ltac:(left; apply Rdiv_lt_0_compat; lra)).
    induction M as [|M IH]; [simpl; lra|]. cbn [grid pow]. rewrite size_of_map, prod_length, mult_INR.
    apply Rmult_le_compat; auto using pos_INR. unfold levels. rewrite size_of_map, size_of_seq. lra.
  Qed.

  Lemma near_a_level y : exists z, In z (levels s spacing) /\ (Rabs y <= s -> Rabs (z - y) <= spacing).
  Proof.
    assert (Hinside : forall y, Rabs y <= s -> exists z, In z (levels s spacing) /\ Rabs (z - y) <= spacing).
    { clear y. intros y Hy. assert (Hrange : - s <= y <= s) by (split_Rabs; lra).
      pose proof (Rinv_0_lt_compat _ Hspacing). pose proof (INR_up (2 * s / spacing) ltac:(nra)).
      pose proof (INR_up ((y + s) / spacing) ltac:(nra)) as Hi.
      destruct (Z.to_nat (up ((y + s) / spacing))) as [|i]; [simpl in Hi; nra|]. rewrite S_INR in Hi.
      exists (- s + INR i * spacing). split.
      - apply in_map_iff. exists i. split; [easy|]. apply in_seq. split; [lia|]. apply INR_lt. simpl. nra.
      - assert (y + s = (y + s) / spacing * spacing) by (field; lra). apply Rabs_le. nra. }
    destruct (Rle_dec (Rabs y) s) as [(z & ? & ?)%Hinside|]; [eauto|].
    destruct (Hinside 0) as (z & ? & _); [rewrite Rabs_R0; lra|]. now exists z.
  Qed.

  Lemma near_the_grid weights : exists rounded, In rounded (grid (levels s spacing) (length weights)) /\
    forall k, Rabs (nth k weights 0) <= s -> Rabs (nth k rounded 0 - nth k weights 0) <= spacing.
  Proof.
    induction weights as [|y weights (rounded & Hin & Hnear)].
    - exists []. split; [now left|]. intros k _. rewrite Rminus_diag_eq, Rabs_R0; lra.
    - destruct (near_a_level y) as (z & Hz & Hy). exists (z :: rounded). split; [|intros [|k]; simpl; auto].
      apply in_map_iff. exists (z, rounded). auto using in_prod.
  Qed.
End Grid.

Lemma rounded_network d plan weights s e : (0 < d)%nat -> 0 < s -> 0 < e ->
  all_matrices (fun W => frobenius d W <= s) (filled plan weights) ->
  exists rounded, In rounded (grid (levels s (e / INR d)) (length weights)) /\
    all_matrices (spectral_at_most d e) (changes (filled plan weights) (filled plan rounded)).
Proof.
  intros Hd%lt_0_INR Hs He Hnorm. pose proof (Rdiv_lt_0_compat _ _ He Hd) as Hspacing.
  destruct (near_the_grid s _ Hs Hspacing weights) as (rounded & Hin & Hnear). exists rounded. split; [easy|].
  intros place l r. apply frobenius_limits_spectral. replace e with (INR d * (e / INR d)) by (field; lra).
  apply frobenius_of_small_entries; [lra|]. intros i j Hi Hj.
  pose proof (Rle_trans _ _ _ (entry_le_frobenius d _ i j Hi Hj) (Hnorm place l r)) as Hentry.
  unfold changes, change, filled in *. destruct (plan place l r i j) as [|k|k].
  - rewrite Rminus_0_r, Rabs_R0. lra.
  - auto.
  - rewrite Rabs_Ropp in Hentry. unfold Rminus. rewrite <- Ropp_plus_distr, Rabs_Ropp. now apply Hnear.
Qed.

(** The norms 2^(j/8) share delta, so a network's own may be rounded up to the next. *)
Definition norm_at (j : R) : R := Rpower 2 (j / 8).

Lemma norm_is_rounded_up s : 0 < s -> s <= norm_at (ceiling (8 * log2 s)).
Proof.
  intros Hs. pose proof ln_lt_2. rewrite <- (exp_ln s Hs) at 1. apply exp_le.
  unfold ceiling. rewrite minus_IZR. destruct (archimed (- (8 * log2 s))).
  replace (ln s) with (log2 s * ln 2) by (unfold log2; field; lra). nra.
Qed.
