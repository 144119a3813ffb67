(** The checker's rounded sums lie on the safe side of the exact ones. *)

From Coq Require Import Bool Lia Lra.
From Pacbound Require Import Sampling SamplingProofs Checker.
Local Open Scope Z_scope.
Local Coercion Z.of_nat : nat >-> Z.

Section Sums.
  Variables wrong right n : nat.
  Let exact i : Z := ways wrong right n i.
  Let exact_sum i : Z := ways_up_to wrong right n i.

  Lemma ratio i : (i < n)%nat -> exact (S i) * fall right n i = exact i * rise wrong n i.
  Proof.
    intros Hi. unfold exact, ways, fall, rise.
    pose proof (choose_next wrong i) as Hwrong. pose proof (choose_next right (n - S i)) as Hright.
    replace (S (n - S i)) with (n - i)%nat in Hright by lia.
    transitivity ((choose wrong (S i) * (i + 1)) * (choose right (n - S i) * (right - n + i + 1)));
      [lia|].
    replace (choose wrong (S i) * (i + 1)) with (choose wrong i * (wrong - i)) by lia.
    replace (choose right (n - S i) * (right - n + i + 1)) with (choose right (n - i) * (n - i)) by nia.
    lia.
  Qed.

  (** A rounded [term] stands for [term * unit / scale] ways. *)
  Variables scale unit : Z.
  Hypotheses (Hscale : 0 < scale) (Hunit : 0 <= unit).

  Lemma sum_down_above i : forall term, (i <= wrong)%nat -> (i <= n)%nat ->
    scale * exact i <= term * unit -> scale * exact_sum i <= sum_down wrong right n i i term * unit.
  Proof.
    induction i as [|i IH]; intros term Hwrong Hn Hterm; unfold exact_sum; cbn [ways_up_to sum_down].
    { unfold exact in *. lia. }
    replace (S i - 1) with (Z.of_nat i) by lia.
    set (factor := Z.max 0 (fall right n i)). set (next := - (- (term * factor) / rise wrong n i)).
    enough (scale * exact i <= next * unit) as Hnext.
    { specialize (IH next ltac:(lia) ltac:(lia) Hnext). unfold exact, exact_sum in *. lia. }
    assert (Hrise : 0 < rise wrong n i) by (unfold rise; nia).
    assert (Hround : term * factor <= next * rise wrong n i).
    { pose proof (Z.mul_div_le (- (term * factor)) _ Hrise). unfold next. lia. }
    assert (Hstep : exact i * rise wrong n i <= exact (S i) * factor).
    { rewrite <- ratio by easy. apply Z.mul_le_mono_nonneg_l; unfold exact; lia. }
    assert (0 <= factor) by lia. apply (Z.mul_le_mono_pos_r _ _ _ Hrise).
    transitivity (scale * exact (S i) * factor); [nia|].
    transitivity (term * unit * factor); [now apply Z.mul_le_mono_nonneg_r|]. clearbody factor next. nia.
  Qed.

  Lemma sum_up_below steps : forall i term, (i + steps <= n <= right + i)%nat ->
    term * unit <= scale * exact i ->
    sum_up wrong right n steps i term * unit <= scale * (exact_sum (i + steps) - exact_sum i).
  Proof.
    induction steps as [|steps IH]; intros i term Hrange Hterm; cbn [sum_up].
    { rewrite Nat.add_0_r. lia. }
    replace (i + 1) with (Z.of_nat (S i)) by lia. rewrite <- Nat.add_succ_comm.
    set (factor := Z.max 0 (rise wrong n i)). set (next := term * factor / fall right n i).
    destruct (next =? 0).
    { enough (exact_sum i <= exact_sum (S i + steps)) by nia. rewrite Nat.add_succ_comm.
      clear. unfold exact_sum. induction (S steps) as [|more IH]; rewrite ?Nat.add_0_r, ?Nat.add_succ_r; simpl;
        lia. }
    enough (next * unit <= scale * exact (S i)) as Hnext.
    { specialize (IH (S i) next ltac:(lia) Hnext).
      change (exact_sum (S i)) with (Z.of_nat (ways wrong right n (S i) + ways_up_to wrong right n i)) in IH.
      unfold exact, exact_sum in *. lia. }
    assert (Hfall : 0 < fall right n i) by (unfold fall; nia).
    pose proof (Z.mul_div_le (term * factor) _ Hfall) as Hround. fold next in Hround.
    assert (Hstep : exact i * factor <= exact (S i) * fall right n i).
    { pose proof (ratio i ltac:(lia)). unfold factor, exact in *. nia. }
    assert (0 <= factor) by lia. apply (Z.mul_le_mono_pos_r _ _ _ Hfall). clearbody factor next.
    transitivity (term * unit * factor); [nia|].
    transitivity (scale * exact i * factor); [now apply Z.mul_le_mono_nonneg_r|nia].
  Qed.
End Sums.

Lemma as_share (part whole : nat) (p q : positive) :
  part * Z.pos q <= whole * Z.pos p -> (INR part <= IZR (Z.pos p) / IZR (Z.pos q) * INR whole)%R.
Proof.
  intros H%IZR_le. rewrite !mult_IZR, <- !INR_IZR_INZ in H.
  assert (Hq : (0 < IZR (Z.pos q))%R) by now apply IZR_lt.
  apply (Rmult_le_reg_r _ _ _ Hq). eapply Rle_trans; [exact H|]. right. field. lra.
Qed.

Lemma check_holdout_certifies scale n k u p q most : check_holdout scale n k u p q most = true ->
  holdout_limit (N.to_nat n) (N.to_nat k) (N.to_nat u) (IZR (Z.pos p) / IZR (Z.pos q)) (N.to_nat most).
Proof.
  unfold check_holdout, holdout_limit.
  destruct (N.leb_spec u most) as [|Hmost]; [left; lia|]. cbn [orb].
  rewrite !andb_true_iff, N.leb_le, Pos.leb_le, Z.leb_le. intros [[Hk Hp] Hsums]. right.
  set (wrong := (N.to_nat k + N.to_nat most + 1)%nat).
  rewrite <- (all_ways wrong) by lia. apply as_share.
  set (right := (N.to_nat n + N.to_nat u - wrong)%nat).
  replace (Z.of_N (n + u) - Z.of_N (k + most + 1)) with (Z.of_nat right) in Hsums by lia.
  replace (Z.of_N (k + most + 1)) with (Z.of_nat wrong) in Hsums by lia.
  rewrite <- !N_nat_Z in Hsums.
  set (unit := Z.of_nat (ways wrong right (N.to_nat n) (N.to_nat k))).
  pose proof (sum_down_above wrong right (N.to_nat n) (Z.pos scale) unit
    ltac:(lia) ltac:(lia) (N.to_nat k) (Z.pos scale) ltac:(lia) ltac:(lia) ltac:(lia)) as Hbelow.
  pose proof (sum_up_below wrong right (N.to_nat n) (Z.pos scale) unit ltac:(lia) ltac:(lia)
    (N.to_nat (n - k)) (N.to_nat k) (Z.pos scale) ltac:(lia) ltac:(lia)) as Habove.
  replace (N.to_nat k + N.to_nat (n - k))%nat with (N.to_nat n) in Habove by lia.
  apply (Z.mul_le_mono_nonneg_r _ _ unit) in Hsums; [|lia].
  apply (Z.mul_le_mono_nonneg_r _ _ (Z.pos q - Z.pos p)) in Hbelow; [|lia].
  apply (Z.mul_le_mono_nonneg_r _ _ (Z.pos p)) in Habove; [|lia].
  apply (Z.mul_le_mono_pos_l _ _ (Z.pos scale)); lia.
Qed.
