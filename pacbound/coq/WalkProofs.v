(** The limit of a walk holds after every step, and a test in fractions decides it. *)

From Coq Require Import Bool Lia Lra Permutation Qreals.
From Pacbound Require Import Sampling Stopping Checker SamplingProofs SumProofs VilleProofs.
Local Open Scope R_scope.

Section Bet.
  Variables (bet : R) (Hbet : 0 < bet).

  (** The factor of a false triple that was found. One that was missed has the factor [exp bet]. *)
  Definition penalty (q : R) : R := (1 - (1 - q) * exp bet) / q.

  Lemma penalty_fits q : is_allowed bet q ->
    0 < q /\ 0 < penalty q <= 1 /\ q * penalty q + (1 - q) * exp bet = 1 /\ 1 < exp bet.
  Proof.
    intros [Hone Hlow]. pose proof (exp_increasing _ _ Hbet) as Hgrowth. rewrite exp_0 in Hgrowth.
    assert (0 < q) by nra. assert (q * penalty q = 1 - (1 - q) * exp bet) by (unfold penalty; field; lra). nra.
  Qed.

  Lemma penalty_is q : is_allowed bet q -> penalty q = exp (- (bet * weight_of_error bet q)).
  Proof.
    intros H. destruct (penalty_fits q H) as (? & [? _] & _), H. unfold weight_of_error.
    replace (q / _) with (/ penalty q) by (unfold penalty; field; lra).
    rewrite ln_Rinv, <- (exp_ln (penalty q)) at 1 by easy. f_equal. field. lra.
  Qed.

  Lemma weight_nonneg q : is_allowed bet q -> 0 <= weight_of_error bet q.
  Proof.
    intros H. destruct (penalty_fits q H) as (_ & [_ Hsmall] & _). rewrite penalty_is in Hsmall by easy.
    apply Rnot_lt_le. intros ?. pose proof (exp_increasing 0 (- (bet * weight_of_error bet q))).
    rewrite exp_0 in *. nra.
  Qed.

  (** A rate that is not allowed ends the bet, whether or not its triple is chosen. *)
  Definition factor (s : step) : R :=
    if Rle_dec (rate s) 1 then
      if Rlt_dec ((1 - rate s) * exp bet) 1
      then if is_false s then if is_chosen s then penalty (rate s) else exp bet else 1
      else 0
    else 0.
  Definition walk_wealth (walked : list step) : R := fold_right (fun s rest => factor s * rest) 1 walked.

  Lemma walk_wealth_nonneg walked : 0 <= walk_wealth walked.
  Proof.
    induction walked as [|s rest IH]; simpl; [lra|]. apply Rmult_le_pos; [|easy]. unfold factor.
    destruct Rle_dec as [Hone|]; [destruct Rlt_dec as [Hlow|]|]; try lra.
    pose proof (penalty_fits _ (conj Hone Hlow)). destruct (is_false s), (is_chosen s); lra.
  Qed.

  Lemma walk_wealth_is walked : Forall (fun s => is_allowed bet (rate s)) walked ->
    walk_wealth walked = exp (bet * (INR (missed walked) - sum (weight_of_error bet) (found walked))).
  Proof.
    unfold missed, found. induction 1 as [|s rest Hs _ IH].
    { unfold count. simpl. rewrite <- exp_0. f_equal. lra. }
    rewrite count_cons, plus_INR. simpl. rewrite IH. unfold factor. rewrite penalty_is by easy.
    destruct Hs, Rle_dec; [destruct Rlt_dec|]; try easy.
    destruct (is_false s), (is_chosen s); simpl; rewrite ?Rmult_1_l, <- ?exp_plus; f_equal; lra.
  Qed.

  Lemma sum_over_coins low high y n : low <= high -> 0 <= y ->
    sum_below n (fun coin => if Rlt_dec (INR coin) y then low else high)
    <= INR n * high - Rmin (INR n) y * (high - low).
  Proof.
    intros. induction n as [|n IH]; [unfold sum_below; simpl; rewrite Rmin_left; lra|].
    rewrite sum_below_S, S_INR. unfold Rmin in *. destruct Rlt_dec; repeat destruct Rle_dec; nra.
  Qed.

  Lemma toss_is_fair sides plan walked : sum walk_wealth (toss sides plan walked) <= INR sides * walk_wealth walked.
  Proof.
    unfold toss. destruct (plan walked) as [q truly_false]. rewrite sum_map. simpl. rewrite sum_scale_r.
    apply Rmult_le_compat_r; [apply walk_wealth_nonneg|]. unfold factor. simpl. pose proof (pos_INR sides).
    destruct (Rle_dec q 1) as [Hone|], (Rlt_dec ((1 - q) * exp bet) 1) as [Hlow|], truly_false;
      rewrite ?sum_const, ?size_of_seq; try lra.
    destruct (penalty_fits q (conj Hone Hlow)) as (? & ? & Hmean & ?).
    eapply Rle_trans; [|eapply Rle_trans; [apply (sum_over_coins (penalty q) (exp bet) (q * INR sides) sides);
      nra|]].
    - apply sum_le. intros coin _. destruct Rlt_dec; lra.
    - rewrite Rmin_right; nra.
  Qed.

  Lemma walk_covers sides plan steps delta : 0 < delta ->
    with_confidence delta (walks sides plan steps) (Forall (walk_limit_holds bet delta)).
  Proof.
    intros Hdelta. eapply confidence_weaken.
    - apply (ville_inequality _ (fun _ _ => True) (fun _ => sides) walk_wealth); simpl;
      auto using walk_wealth_nonneg; try lra.
      intros _ walked _. repeat split; [|now apply Forall_forall|apply toss_is_fair].
      unfold toss. destruct (plan walked). now rewrite size_of_map, size_of_seq.
    - intros history _ H. apply Forall_forall. intros walked [_ Hpoor]%H Hallowed.
      rewrite walk_wealth_is in Hpoor by easy. set (excess := _ - _) in Hpoor.
      assert (Hlog : bet * excess < ln (1 / delta)).
      { apply exp_lt_inv. rewrite exp_ln by (apply Rdiv_lt_0_compat; lra).
        apply (Rmult_lt_reg_l delta); [easy|]. field_simplify; lra. }
      apply (Rmult_lt_reg_l bet); [easy|]. unfold excess in Hlog. field_simplify; lra.
  Qed.
End Bet.

(** * The test in fractions *)

Lemma Q2R_0 : Q2R 0 = 0.
Proof. unfold Q2R. simpl. lra. Qed.

Lemma Q2R_1 : Q2R 1 = 1.
Proof. unfold Q2R. simpl. lra. Qed.

Lemma at_most_in_R a b : Qle_bool a b = true -> Q2R a <= Q2R b.
Proof. now intros ?%Qle_bool_iff%Qle_Rle. Qed.

Lemma less_in_R a b : is_less a b = true -> Q2R a < Q2R b.
Proof. intros H%negb_true_iff. apply Qlt_Rlt, Qnot_le_lt. rewrite <- Qle_bool_iff. congruence. Qed.

Lemma rounded_down_fits y : 0 <= Q2R y -> 0 <= Q2R (rounded_down y) <= Q2R y.
Proof.
  rewrite <- Q2R_0. intros H%Rle_Qle. destruct y as [a b]. unfold rounded_down.
  change (2 ^ 64)%Z with (Z.pos (2 ^ 64)).
  generalize (2 ^ 64)%positive. intros scale. unfold Qle in H. simpl in H.
  split; apply Qle_Rle; unfold Qle; simpl; rewrite Pos.mul_1_r.
  - rewrite Z.mul_1_r. apply Z.div_pos; lia.
  - rewrite Z.mul_comm. now apply Z.mul_div_le.
Qed.

Lemma power_below_fits base n : 0 <= Q2R base -> 0 <= Q2R (power_below base n) <= Q2R base ^ Pos.to_nat n.
Proof.
  intros H. induction n as [n IH|n IH|]; cbn [power_below]; [| |rewrite Pos2Nat.inj_1; lra].
  - rewrite Pos2Nat.inj_xI, <- tech_pow_Rmult, Nat.mul_comm, pow_mult.
    set (y := (base * _)%Q). pose proof (rounded_down_fits y) as Hy. unfold y in Hy at 1 4. rewrite !Q2R_mult in Hy.
    assert (0 <= Q2R (power_below base n) * Q2R (power_below base n) <= (Q2R base ^ Pos.to_nat n) ^ 2); nra.
  - rewrite Pos2Nat.inj_xO, Nat.mul_comm, pow_mult.
    set (y := (_ * _)%Q). pose proof (rounded_down_fits y) as Hy. unfold y in Hy at 1 4. rewrite !Q2R_mult in Hy.
    nra.
Qed.

Lemma sum_permuted {A} (f : A -> R) l l' : Permutation l l' -> sum f l = sum f l'.
Proof. induction 1; simpl; lra. Qed.

Lemma check_walk_certifies growth delta lowest rates most : check_walk growth delta lowest rates most = true ->
  let bet := ln (Q2R growth) in
  0 < bet /\ 0 < Q2R delta /\
  forall walked doubtful, Forall (fun s => Q2R lowest <= rate s <= 1) walked ->
    Permutation (found walked ++ doubtful) (map Q2R rates) ->
    walk_limit_holds bet (Q2R delta) walked -> (missed walked <= N.to_nat most)%nat.
Proof.
  unfold check_walk. rewrite !andb_true_iff, forallb_forall.
  intros [[[[Hgrowth%less_in_R Hdelta%less_in_R] Hlowest%less_in_R] Hrates] Hrich%at_most_in_R]. set (bet := ln _).
  rewrite ?Q2R_mult, ?Q2R_minus, ?Q2R_0, ?Q2R_1 in *.
  assert (Hbet : 0 < bet) by (rewrite <- ln_1; apply ln_increasing; lra).
  assert (Hexp : exp bet = Q2R growth) by (apply exp_ln; lra).
  assert (Hallowed : forall q, Q2R lowest <= q <= 1 -> is_allowed bet q) by (split; rewrite ?Hexp; nra).
  assert (Hall : forall q, In q rates -> is_allowed bet (Q2R q)).
  { intros q [?%at_most_in_R ?%at_most_in_R]%Hrates%andb_true_iff. rewrite Q2R_1 in *. auto. }
  set (wealth := fold_right _ _ _) in Hrich. set (weights := sum (weight_of_error bet) (map Q2R rates)).
  assert (Hwealth : 0 <= Q2R wealth <= exp (bet * (INR (S (N.to_nat most)) - weights))).
  { unfold wealth, weights. clear - Hall Hexp Hbet Hgrowth.
    induction rates as [|q rates IH]; cbn [fold_right map sum].
    - replace (exp _) with (Rpower (Q2R growth) (INR (S (N.to_nat most)))) by (unfold Rpower, bet; f_equal; lra).
      rewrite Rpower_pow by lra.
      replace (S _) with (Pos.to_nat (N.succ_pos most)) by (pose proof (N.succ_pos_spec most); lia).
      apply power_below_fits. lra.
    - specialize (IH (fun r Hr => Hall r (or_intror Hr))). specialize (Hall q (or_introl eq_refl)).
      destruct (penalty_fits bet Hbet _ Hall) as (Hq & ? & _). set (before := fold_right _ _ rates) in *.
      set (y := (before * _)%Q). pose proof (rounded_down_fits y) as Hy.
      replace (Q2R y) with (Q2R before * penalty bet (Q2R q)) in Hy.
      + fold (sum (weight_of_error bet) (map Q2R rates)).
        replace (exp _) with (exp (bet * (INR (S (N.to_nat most)) - sum (weight_of_error bet) (map Q2R rates)))
                              * penalty bet (Q2R q)); [nra|].
        rewrite penalty_is, <- exp_plus by easy. f_equal. lra.
      + unfold y, penalty. rewrite Q2R_mult, Q2R_div, Q2R_minus, Q2R_mult, Q2R_minus, Q2R_1, Hexp; [easy|].
        intros Hzero%Qeq_eqR. rewrite Q2R_0 in Hzero. lra. }
  do 2 (split; [easy|]). intros walked doubtful Hwalked Hfound Hlimit.
  specialize (Hlimit (Forall_impl _ (fun s => Hallowed (rate s)) Hwalked)). apply Nat.lt_succ_r, INR_lt.
  assert (Hdoubtful : 0 <= sum (weight_of_error bet) doubtful).
  { apply sum_nonneg. intros q Hq. apply weight_nonneg; [easy|].
    assert (In q (map Q2R rates)) as (r & <- & ?)%in_map_iff by (rewrite <- Hfound; auto with datatypes). auto. }
  apply (sum_permuted (weight_of_error bet)) in Hfound. rewrite sum_app in Hfound. fold weights in Hfound.
  enough (ln (1 / Q2R delta) / bet <= INR (S (N.to_nat most)) - weights) by lra.
  apply (Rmult_le_reg_l bet); [easy|]. replace (bet * (_ / bet)) with (ln (1 / Q2R delta)) by (field; lra).
  apply Rnot_lt_le. intros Hsmall%exp_increasing. rewrite exp_ln in Hsmall by (apply Rdiv_lt_0_compat; lra).
  assert (Q2R delta * (1 / Q2R delta) = 1) by (field; lra). nra.
Qed.
