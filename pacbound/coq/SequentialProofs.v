(** Two limits hold after every label of a random order, and a test in integers decides the sequential one. *)

From Coq Require Import Bool Lia Lra.
From Pacbound Require Import Sampling Stopping Checker SamplingProofs SumProofs CheckerProofs VilleProofs.
Local Open Scope R_scope.

Lemma choose_step n k : INR (choose n (S k)) = INR (choose n k) * (INR n - INR k) / (INR k + 1).
Proof.
  pose proof (f_equal INR (choose_next n k)) as H. rewrite plus_INR, !mult_INR, S_INR in H.
  pose proof (pos_INR k). field_simplify_eq; lra.
Qed.

(** * Coverage *)

(** How much likelier [k] labels of one kind are if the pool has [other] of that kind, and not [true_count]. *)
Definition odds (other true_count k : nat) : R := INR (choose other k) / INR (choose true_count k).

Lemma inverse_nonneg n : 0 <= / INR n.
Proof. destruct (pos_INR n) as [| <-]; [left; now apply Rinv_0_lt_compat|rewrite Rinv_0; lra]. Qed.

Lemma odds_nonneg other true_count k : 0 <= odds other true_count k.
Proof. apply Rmult_le_pos; [apply pos_INR|apply inverse_nonneg]. Qed.

Lemma odds_step other k left :
  INR left * odds other (k + left) (S k) <= (INR other - INR k) * odds other (k + left) k.
Proof.
  pose proof (choose_positive (k + left) k ltac:(lia)) as Hpositive. pose proof (pos_INR k). unfold odds.
  destruct left as [|left].
  - rewrite Rmult_0_l. replace (_ * _) with (INR (choose other (S k)) * (INR k + 1) / INR (choose (k + 0) k))
      by (rewrite choose_step; field; lra).
    pose proof (pos_INR (choose other (S k))). pose proof (Rinv_0_lt_compat _ Hpositive). apply Rmult_le_pos; nra.
  - right. rewrite !choose_step, plus_INR. pose proof (lt_0_INR (S left) ltac:(lia)). field. lra.
Qed.

Lemma sum_over_one_more {A} (wrong : A -> bool) (f : nat -> nat -> R) d :
  let right t := negb (wrong t) in
  sum (fun e => f (count wrong (sample e)) (count right (sample e))) (one_more d)
  = INR (count wrong (unseen d)) * f (S (count wrong (sample d))) (count right (sample d))
    + INR (count right (unseen d)) * f (count wrong (sample d)) (S (count right (sample d))).
Proof.
  intros right. unfold one_more. rewrite sum_map. cbn [sample]. induction (unseen d) as [|t rest IH]; [simpl; lra|].
  cbn [draws]. rewrite draws_0, sum_app, !sum_map. cbn [leave sample]. rewrite IH.
  cbn [sum fold_right take sample app].
  rewrite !count_cons, !plus_INR. unfold right. destruct (wrong t); simpl; lra.
Qed.

Lemma count_both {A} (p : A -> bool) l : (count p l + count (fun t => negb (p t)) l = length l)%nat.
Proof. induction l as [|t l IH]; [easy|]. rewrite !count_cons. destruct (p t); simpl; lia. Qed.

Section Coverage.
  Context {A : Type} (wrong : A -> bool) (pool : list A).
  Let right t := negb (wrong t).
  Let K := count wrong pool.

  Variable J : nat.
  Hypothesis HJ : (J <= S (length pool))%nat.

  (** The mean likelihood of the counts below J, over the likelihood of the true count K. *)
  Let ratio (k r : nat) : R :=
    sum_below J (fun j => odds j K k * odds (length pool - j) (count right pool) r) * / INR J.
  Let wealth (d : draw A) : R := ratio (count wrong (sample d)) (count right (sample d)).
  Let is_possible (left : nat) (d : draw A) : Prop :=
    length (unseen d) = left /\ forall p, (count p (sample d) + count p (unseen d) = count p pool)%nat.

  Lemma order_step n d : is_possible (S n) d ->
    length (one_more d) = S n /\ Forall (is_possible n) (one_more d) /\
      sum wealth (one_more d) <= INR (S n) * wealth d.
  Proof.
    pose proof (inverse_nonneg J) as Hinverse. intros [Hleft Hsplit]. repeat split.
    - unfold one_more. rewrite <- count_all, count_map, count_all, number_of_draws, Hleft.
      pose proof (choose_next (S n) 0) as H. rewrite choose_0 in H. lia.
    - apply Forall_forall. intros e (new & <- & Hnew)%in_map_iff. pose proof (unseen_size _ _ _ Hnew).
      destruct (draw_splits _ _ _ Hnew) as (_ & _ & Hcount). split; simpl; [lia|].
      intros p. rewrite count_app, <- Hsplit, <- (Hcount p). lia.
    - unfold wealth. rewrite (sum_over_one_more wrong ratio). fold right. unfold ratio, sum_below.
      rewrite <- !Rmult_assoc, <- Rmult_plus_distr_r. apply Rmult_le_compat_r; [lra|].
      rewrite <- !sum_scale, <- sum_plus. apply sum_le. intros j Hj%in_seq.
      set (k := count wrong (sample d)). set (r := count right (sample d)).
      pose proof (odds_step j k (count wrong (unseen d))) as Hwrong.
      pose proof (odds_step (length pool - j) r (count right (unseen d))) as Hright.
      rewrite (Hsplit wrong : (k + _)%nat = K) in Hwrong. rewrite (Hsplit right : (r + _)%nat = _) in Hright.
      assert (Hsizes : (S n + k + r = j + (length pool - j))%nat).
      { pose proof (count_le_length wrong pool). pose proof (count_both wrong (sample d)).
        pose proof (Hsplit (fun _ => true)) as Hall. rewrite !count_all in Hall. unfold k, r, right, K in *. lia. }
      apply (f_equal INR) in Hsizes. rewrite !plus_INR in Hsizes.
      replace (INR (S n)) with ((INR j - INR k) + (INR (length pool - j) - INR r)) by lra.
      pose proof (odds_nonneg j K k). pose proof (odds_nonneg (length pool - j) (count right pool) r). nra.
  Qed.

  (** By Ville's inequality, the evidence against the true count stays under 1/delta. *)
  Lemma evidence_stays_low delta : 0 <= delta ->
    with_confidence delta (orders pool) (fun order => forall d, In d order ->
      (length (sample d) + length (unseen d) = length pool /\ count wrong (sample d) + count wrong (unseen d) = K)%nat
      /\ let L := likelihood (length pool) (length (sample d)) (count wrong (sample d)) in
         ((0 < J)%nat -> delta * sum_below J L < INR J * L K)).
  Proof.
    intros Hdelta. assert (Hstart : is_possible (length pool) {| sample := []; unseen := pool |}) by now split.
    eapply confidence_weaken; [apply (ville_inequality one_more is_possible S wealth); try easy|].
    - intros d. apply Rmult_le_pos; [|apply inverse_nonneg].
      apply sum_nonneg. intros. apply Rmult_le_pos; apply odds_nonneg.
    - exact order_step.
    - unfold wealth, ratio, sum_below. rewrite (sum_ext _ (fun _ => 1)), sum_const, size_of_seq.
      + destruct (pos_INR J) as [| <-]; [right; field|]; lra.
      + intros. unfold odds, count. simpl. rewrite !choose_0. simpl. lra.
    - intros order _ H d [[left [_ Hsplit]] Hpoor]%H.
      pose proof (Hsplit (fun _ => true)) as Hall. rewrite !count_all in Hall.
      pose proof (count_both wrong (sample d)) as Hsample. pose proof (count_both wrong pool) as Hpool.
      pose proof (Hsplit wrong) as Hwrong. pose proof (Hsplit right) as Hright.
      fold right K in Hsample, Hpool, Hwrong. split; [easy|]. intros L Hsome%lt_0_INR.
      assert (HL : forall j, L j = INR (choose j (count wrong (sample d)))
                                   * INR (choose (length pool - j) (count right (sample d)))).
      { intros j. unfold L, likelihood, ways. rewrite mult_INR.
        now replace (length (sample d) - _)%nat with (count right (sample d)) by lia. }
      pose proof (choose_positive K (count wrong (sample d)) ltac:(lia)).
      pose proof (choose_positive (count right pool) (count right (sample d)) ltac:(lia)).
      replace (sum_below J L) with (wealth d * (INR J * L K)).
      + assert (0 < INR J * L K); [|nra]. rewrite HL. replace (length pool - K)%nat with (count right pool) by lia.
        repeat apply Rmult_lt_0_compat; easy.
      + unfold wealth, ratio, sum_below. rewrite <- !sum_scale_r. apply sum_ext. intros j _.
        rewrite !HL. replace (length pool - K)%nat with (count right pool) by lia. unfold odds. field. lra.
  Qed.
End Coverage.

Lemma sequential_covers {A} (wrong : A -> bool) pool delta : 0 <= delta ->
  with_confidence delta (orders pool) (fun order => forall d most, In d order ->
    sequential_limit (length (sample d)) (count wrong (sample d)) (length pool - length (sample d)) delta most ->
    (count wrong (unseen d) <= most)%nat).
Proof.
  intros Hdelta. pose proof (count_le_length wrong pool).
  eapply confidence_weaken; [apply (evidence_stays_low wrong pool (count wrong pool)); [lia|easy]|].
  intros order _ Hlow d most [[Hall Hwrong] Hpoor]%Hlow Hlimit. apply Nat.nlt_ge. intros Hmore.
  pose proof (count_le_length wrong (unseen d)). specialize (Hlimit (count wrong (unseen d)) ltac:(lia)).
  rewrite Hwrong in Hlimit. replace (_ + (_ - _))%nat with (length pool) in Hlimit by lia.
  apply (Rle_not_lt _ _ Hlimit), Hpoor. lia.
Qed.

(** The likelihoods of all smaller numbers sum to a hypergeometric tail. *)
Lemma sum_of_likelihoods size n k wrong : (k <= n)%nat -> (wrong <= S size)%nat ->
  sum_below wrong (likelihood size n k)
  = INR (choose (S size) (S n)) - INR (ways_up_to wrong (S size - wrong) (S n) k).
Proof.
  intros Hk. induction wrong as [|wrong IH]; intros Hwrong.
  - replace (ways_up_to _ _ _ _) with (choose (S size) (S n)); [unfold sum_below; cbn [seq sum fold_right]; lra|].
    clear. induction k as [|k IH]; cbn [ways_up_to]; unfold ways; simpl in *; lia.
  - rewrite sum_below_S, IH, (Nat.sub_succ_l wrong), one_more_wrong, plus_INR by lia. unfold likelihood. simpl. lra.
Qed.

(** Averaged over all counts, each number of errors among n labels has the chance 1/(n + 1). So the holdout
    limit at delta/(n + 1) holds for every n at once. *)
Lemma any_size_covers {A} (wrong : A -> bool) pool delta : 0 <= delta ->
  with_confidence delta (orders pool) (fun order => forall d most, In d order -> let n := length (sample d) in
    holdout_limit n (count wrong (sample d)) (length pool - n) (delta / INR (S n)) most ->
    (count wrong (unseen d) <= most)%nat).
Proof.
  intros Hdelta. eapply confidence_weaken; [apply (evidence_stays_low wrong pool (S (length pool))); easy|].
  intros order _ Hlow d most [[Hall Hwrong] Hpoor]%Hlow n Hlimit. apply Nat.nlt_ge. intros Hmore.
  pose proof (count_le_length wrong (unseen d)). pose proof (count_le_length wrong (sample d)) as Hk.
  destruct Hlimit as [|Hrare]; [lia|]. specialize (Hpoor ltac:(lia)). fold n in Hall, Hpoor, Hk.
  set (k := count wrong (sample d)) in *. set (K := count wrong pool) in *. set (size := length pool) in *.
  replace (n + (size - n))%nat with size in Hrare by lia. rewrite sum_of_likelihoods, Nat.sub_diag in Hpoor by lia.
  assert (Hnone : ways_up_to (S size) 0 (S n) k = O).
  { clear - Hk. clearbody k. induction k as [|k IH]; cbn [ways_up_to]; unfold ways;
      rewrite (choose_beyond 0), ?IH; lia. }
  assert (Hterm : likelihood size n k K <= INR (ways_up_to (k + most + 1) (size - (k + most + 1)) n k)).
  { apply le_INR. rewrite <- (more_wrong_is_rarer _ K) by lia. destruct k; simpl; lia. }
  pose proof (f_equal INR (choose_absorbs size n)) as Hsame. rewrite !mult_INR in Hsame.
  pose proof (lt_0_INR (S n) ltac:(lia)). pose proof (lt_0_INR (S size) ltac:(lia)).
  rewrite Hnone, Rminus_0_r in Hpoor.
  replace (delta * _) with (INR (S size) * (delta / INR (S n) * INR (choose size n))) in Hpoor;
    [nra|field_simplify_eq; nra].
Qed.

(** * With fewer errors, a number stays ruled out *)

Lemma likelihood_nonneg size n k wrong : 0 <= likelihood size n k wrong.
Proof. apply pos_INR. Qed.

Lemma ruled_out_with_one_error_less size n k delta wrong : 0 <= delta -> (k < n)%nat -> (k < wrong)%nat ->
  is_ruled_out size n (S k) delta wrong -> is_ruled_out size n k delta wrong.
Proof.
  unfold is_ruled_out, sum_below. intros Hdelta Hn Hk H.
  pose proof (sum_nonneg (likelihood size n k) (seq 0 wrong) (fun j _ => likelihood_nonneg _ _ _ j)) as Hsum.
  destruct (Nat.lt_ge_cases (size - wrong) (n - k)) as [Hfew|Hroom].
  { unfold likelihood at 1, ways. rewrite (choose_beyond _ _ Hfew), Nat.mul_0_r. simpl. nra. }
  set (r := (n - S k)%nat). pose proof (pos_INR k). pose proof (pos_INR r).
  set (factor j := (INR j - INR k) * / (INR (size - j) - INR r) * ((INR r + 1) / (INR k + 1))).
  assert (Hgap : forall j, (j <= wrong)%nat -> INR r < INR (size - wrong) <= INR (size - j))
    by (split; [apply lt_INR|apply le_INR]; lia).
  assert (Hfactor : forall j, (j <= wrong)%nat -> likelihood size n (S k) j = factor j * likelihood size n k j).
  { intros j ?%Hgap. unfold likelihood, ways, factor. replace (n - k)%nat with (S r) by lia. fold r.
    rewrite !mult_INR, !choose_step. field. lra. }
  assert (Hrises : forall j, (j <= wrong)%nat -> factor j <= factor wrong /\ 0 < factor wrong).
  { intros j Hj. specialize (Hgap j Hj). apply le_INR in Hj. apply lt_INR in Hk. unfold factor.
    pose proof (Rinv_0_lt_compat (INR (size - j) - INR r) ltac:(lra)).
    pose proof (Rinv_le_contravar (INR (size - wrong) - INR r) (INR (size - j) - INR r) ltac:(lra) ltac:(lra)).
    pose proof (Rdiv_lt_0_compat (INR r + 1) (INR k + 1) ltac:(lra) ltac:(lra)).
    split; [apply Rmult_le_compat_r|apply Rmult_lt_0_compat]; nra. }
  assert (Hall : sum (likelihood size n (S k)) (seq 0 wrong)
                 <= factor wrong * sum (likelihood size n k) (seq 0 wrong)).
  { rewrite <- sum_scale. apply sum_le. intros j Hj%in_seq. rewrite Hfactor by lia.
    apply Rmult_le_compat_r; [apply likelihood_nonneg|apply Hrises; lia]. }
  rewrite Hfactor in H by easy. apply (Rmult_le_reg_l (factor wrong)); [now apply (Hrises wrong)|nra].
Qed.

Lemma sequential_limit_with_fewer_errors n k u delta unsure : 0 <= delta -> forall most, (k + unsure <= n)%nat ->
  sequential_limit n (k + unsure) u delta most -> sequential_limit n k u delta (most + unsure).
Proof.
  intros Hdelta. induction unsure as [|unsure IH]; intros most Hn H; [now rewrite Nat.add_0_r in *|].
  rewrite <- Nat.add_succ_comm. apply IH; [lia|]. intros [|more] Hmore; [lia|].
  apply ruled_out_with_one_error_less; [easy|lia..|].
  replace (k + unsure + S more)%nat with (k + S unsure + more)%nat by lia. rewrite <- Nat.add_succ_r. apply H. lia.
Qed.

(** * The test in integers *)

(** From here on, a number of wrong triples times its likelihood falls. *)
Definition is_falling (n k u more : nat) : Prop :=
  let wrong := INR k + INR more in let left := INR u - INR more in
  (wrong + 1) * (wrong + 1) * left <= wrong * (INR more + 1) * (INR (n - k) + left).

Lemma next_is_ruled_out n k u delta more : 0 <= delta -> (k <= n)%nat -> (more < u)%nat ->
  is_falling n k u more /\ is_ruled_out (n + u) n k delta (k + more) ->
  is_falling n k u (S more) /\ is_ruled_out (n + u) n k delta (k + S more).
Proof.
  unfold is_falling, is_ruled_out. intros Hdelta Hk Hmore [Hfalls Hout].
  pose proof (pos_INR k). pose proof (pos_INR more). pose proof (pos_INR (n - k)).
  pose proof (le_INR _ _ Hmore) as Hleft. rewrite !S_INR in *. split.
  - set (w := INR k + INR more) in *. set (v := INR u - INR more) in *. set (r := INR (n - k)) in *.
    replace (INR k + (INR more + 1)) with (w + 1) by (unfold w; lra).
    replace (INR u - _) with (v - 1) by (unfold v; lra).
    assert (1 <= v /\ INR more <= w) as [? ?] by (unfold v, w; lra). set (m := INR more) in *. clearbody v w r m.
    apply (Rmult_le_reg_l ((w + 1) * (w + 1) * v)); [repeat apply Rmult_lt_0_compat; lra|].
    apply Rle_trans with ((w * (w + 2)) * ((w + 2) * (m + 1)) * ((r + v) * (v - 1))).
    + apply (Rmult_le_compat_r ((w + 2) * (w + 2) * (v - 1))) in Hfalls; [lra|repeat apply Rmult_le_pos; lra].
    + apply Rle_trans with (((w + 1) * (w + 1)) * ((w + 1) * (m + 2)) * (v * (r + v - 1))); [|lra].
      apply Rmult_le_compat; [| |apply Rmult_le_compat|]; try nra. repeat apply Rmult_le_pos; lra.
  - rewrite Nat.add_succ_r, sum_below_S. pose proof (likelihood_nonneg (n + u) n k (k + more)) as HL.
    enough (INR (S (k + more)) * likelihood (n + u) n k (S (k + more))
            <= INR (k + more) * likelihood (n + u) n k (k + more)) by nra.
    apply (Rmult_le_reg_r ((INR more + 1) * (INR (n - k) + (INR u - INR more)))); [nra|].
    apply (Rmult_le_compat_r _ _ _ HL) in Hfalls. rewrite S_INR, plus_INR.
    eapply Rle_trans; [|eapply Rle_trans; [exact Hfalls|lra]]. right. unfold likelihood, ways. rewrite !mult_INR.
    set (right := (n + u - S (k + more))%nat). replace (n + u - (k + more))%nat with (S right) by lia.
    pose proof (f_equal INR (choose_of_one_more (k + more) k)) as Hwrong.
    pose proof (f_equal INR (choose_of_one_more right (n - k))) as Hright.
    assert (Hsize : INR (S right + more) = INR (n - k + u)) by (f_equal; lia).
    rewrite !plus_INR, !mult_INR, ?S_INR, ?plus_INR in *.
    replace (INR (choose (S (k + more)) k))
      with (INR (choose (k + more) k) * (INR k + INR more + 1) / (INR more + 1))
      by (field_simplify_eq; lra).
    replace (INR (choose right (n - k)))
      with (INR (choose (S right) (n - k)) * (INR u - INR more) / (INR (n - k) + (INR u - INR more)))
      by (field_simplify_eq; nra).
    field. lra.
Qed.

Lemma check_sequential_certifies scale n k u p q most : check_sequential scale n k u p q most = true ->
  sequential_limit (N.to_nat n) (N.to_nat k) (N.to_nat u) (IZR (Z.pos p) / IZR (Z.pos q)) (N.to_nat most).
Proof.
  unfold check_sequential. destruct (N.leb_spec u most) as [|Hmost]; [intros _ more; lia|]. cbn [orb].
  rewrite !andb_true_iff, N.leb_le, !Z.leb_le, <- !N_nat_Z. intros [[Hk Hfalls] Hsums].
  replace (N.to_nat (n + 1 - k)) with (S (N.to_nat n) - N.to_nat k)%nat in Hsums by lia.
  assert (Hsizes : (N.to_nat k <= N.to_nat n /\ N.to_nat most < N.to_nat u)%nat) by lia. clear Hk Hmost.
  revert Hfalls Hsums Hsizes. generalize (N.to_nat n) (N.to_nat k) (N.to_nat u) (N.to_nat most). clear.
  intros n k u most Hfalls Hsums [Hk Hmost] more [Hmore Hu]. set (delta := _ / _).
  assert (Hq : 0 < IZR (Z.pos q)) by now apply IZR_lt. assert (Hp : 0 < IZR (Z.pos p)) by now apply IZR_lt.
  enough (is_falling n k u more /\ is_ruled_out (n + u) n k delta (k + more)) by easy.
  induction Hmore as [|more _ IH]; [split|apply next_is_ruled_out; [left;
    now apply Rdiv_lt_0_compat|lia..|apply IH; lia]].
  - unfold is_falling. rewrite minus_INR, S_INR, !INR_IZR_INZ by easy. apply IZR_le in Hfalls.
    repeat rewrite ?mult_IZR, ?plus_IZR, ?minus_IZR in Hfalls. lra.
  - set (wrong := (k + S most)%nat). set (right := (n + u - wrong)%nat).
    set (unit := Z.of_nat (ways wrong (S right) (S n) k)).
    pose proof (sum_up_below wrong (S right) (S n) (Z.pos scale) unit ltac:(lia) ltac:(lia)
      (S n - k) k (Z.pos scale) ltac:(lia) ltac:(lia)) as Habove.
    set (above := sum_up _ _ _ _ _ _) in Habove.
    replace (sum_up _ _ _ _ _ _) with above in Hsums by (unfold above; f_equal; lia).
    unfold is_ruled_out. rewrite sum_of_likelihoods, <- (all_ways wrong (S (n + u))) by lia.
    replace (S (n + u) - wrong)%nat with (S right) by lia. replace (k + (S n - k))%nat with (S n) in Habove by lia.
    unfold likelihood. fold right. rewrite !INR_IZR_INZ, <- minus_IZR, <- mult_IZR.
    set (tail := (_ - _)%Z) in Habove |- *. set (L := Z.of_nat (ways wrong right n k)).
    enough (Z.of_nat wrong * L * Z.pos q <= Z.pos p * tail)%Z as H%IZR_le.
    { rewrite 1!(mult_IZR _ (Z.pos q)), (mult_IZR (Z.pos p)) in H. apply (Rmult_le_reg_r _ _ _ Hq).
      eapply Rle_trans; [exact H|right; unfold delta; field; lra]. }
    assert (Hunit : (unit * (Z.of_nat (n - k) + 1) = L * (Z.of_nat right + 1))%Z).
    { unfold unit, L, ways. rewrite (Nat.sub_succ_l k) by easy. pose proof (choose_absorbs right (n - k)). nia. }
    assert (Hscaled : (Z.of_nat wrong * Z.pos scale * (Z.of_nat (n - k) + 1) * Z.pos q
                       <= Z.pos p * above * (Z.of_nat right + 1))%Z).
    { eapply Z.le_trans; [|eapply Z.le_trans; [exact Hsums|]]; apply Z.eq_le_incl; repeat f_equal; lia. }
    apply (Z.mul_le_mono_nonneg_r _ _ unit) in Hscaled; [|lia].
    apply (Z.mul_le_mono_nonneg_r _ _ (Z.pos p * (Z.of_nat right + 1))) in Habove; [|lia].
    apply (f_equal (Z.mul (Z.of_nat wrong * Z.pos scale * Z.pos q))) in Hunit.
    apply (Z.mul_le_mono_pos_r _ _ (Z.pos scale * (Z.of_nat right + 1))); lia.
Qed.
