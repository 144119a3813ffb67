(** A union bound over the rounded networks, and over the norms to which s may be rounded. *)

From Paper Require Import Perturbation Logarithms PacBayes Margin Rounding.

Section Union.
  Variables (m : nat) (pool : list triple) (T level : R).
  Hypotheses (HT : is_normaliser m pool T) (Hpositive : 0 < T) (Hlevel : 0 < level).
  Variables (class : Z -> list (triple -> bool)) (size : Z -> R).
  Hypothesis Hsize : forall j, INR (length (class j)) <= exp (size j).

  Lemma for_every_class : with_confidence level (draws m pool) (fun d =>
    forall j wrong, In wrong (class j) ->
    surprise m pool wrong d <= size j + ln (2 * (Rabs (IZR j) + 1) * (Rabs (IZR j) + 2)) + ln (T / level)).
  Proof.
    set (F j d := sum (fun wrong => exp (surprise m pool wrong d)) (class j) / (2 * T * exp (size j))).
    assert (Hscale : forall j, 0 < / (2 * T * exp (size j)))
      by (intros j; apply Rinv_0_lt_compat; pose proof (exp_pos (size j)); nra).
    assert (HF : forall j d, 0 <= F j d).
    { intros j d. apply Rmult_le_pos; [apply sum_nonneg; left; apply exp_pos|left; apply Hscale]. }
    assert (Hmean : forall j, sum (F j) (draws m pool) <= INR (length (draws m pool)) / 2).
    { intros j. unfold F, Rdiv. rewrite sum_scale_r, sum_swap. pose proof (exp_pos (size j)).
      replace (_ * / 2) with (exp (size j) * (T * INR (length (draws m pool))) * / (2 * T * exp (size j)))
        by (field; lra).
      apply Rmult_le_compat_r; [left; apply Hscale|].
      eapply Rle_trans; [apply sum_le; intros wrong _; apply HT|].
      rewrite sum_const. apply Rmult_le_compat_r, Hsize. apply Rmult_le_pos; [lra|apply pos_INR]. }
    eapply confidence_weaken.
    { apply (markov_for_all _ _ Hlevel (fun i d => F (Z.of_nat i) d + F (- Z.of_nat i)%Z d)).
      - intros. apply Rplus_le_le_0_compat; apply HF.
      - intros i. rewrite sum_plus. pose proof (Hmean (Z.of_nat i)). pose proof (Hmean (- Z.of_nat i)%Z). lra. }
    intros d _ Hall j wrong Hin. specialize (Hall (Z.abs_nat j)). cbv beta in Hall.
    rewrite INR_IZR_INZ, Zabs2Nat.id_abs, abs_IZR in Hall. pose proof (Rabs_pos (IZR j)).
    assert (Hj : F j d <= (Rabs (IZR j) + 1) * (Rabs (IZR j) + 2) / level).
    { pose proof (HF (- j)%Z d). destruct (Z.abs_eq_or_opp j) as [E|E]; rewrite E, ?Z.opp_involutive in Hall;
        lra. }
    apply Rnot_lt_le. intros Hlarge%exp_increasing. revert Hlarge. apply Rle_not_lt.
    rewrite !exp_plus, !exp_ln by (try apply Rdiv_lt_0_compat; nra). pose proof (exp_pos (size j)).
    eapply Rle_trans; [apply (term_le_sum (fun wrong => exp (surprise m pool wrong d))); [left;
      apply exp_pos|exact Hin]|].
    apply (Rmult_le_reg_r _ _ _ (Hscale j)). eapply Rle_trans; [exact Hj|]. right. field. lra.
  Qed.
End Union.

Section Networks.
  Variables (x : stats) (net : network) (plan : layout) (pool : list triple) (T : R).
  Variables (decoder : matrices -> scores) (A : R) (p : nat).
  Let d := max_dimension x.
  Hypotheses (Hfits : fits x net) (Hmargin : 0 < margin x) (Hdelta : 0 < delta x).
  Hypotheses (Hm : (0 < train_size x < length pool)%nat) (HT : is_normaliser (train_size x) pool T)
    (Hpositive : 0 < T).
  Hypotheses (HA : 0 < A) (Hp : (0 < p)%nat).
  Hypothesis Hmovement : forall W W' s e, 0 <= s -> 0 <= e ->
    all_matrices (spectral_at_most d s) W -> all_matrices (spectral_at_most d e) (changes W W') ->
    forall t j, Rabs (decoder W' t j - decoder W t j) <= A * ((s + e) ^ p - s ^ p).

  Definition budget_at (j : R) : R :=
    INR (parameter_count x) * ln (2 * norm_at j * INR d / tolerated A p (margin x / 4) (norm_at j) + 2)
    + ln (2 * (Rabs j + 1) * (Rabs j + 2)) + ln (T / delta x).

  Lemma by_counting : with_confidence (delta x) (draws (train_size x) pool) (fun drawn =>
    forall weights s, length weights = parameter_count x -> 0 < s ->
    all_matrices (fun W => frobenius d W <= s) (filled plan weights) ->
    let f := through net (decoder (filled plan weights)) in
    loss 0 f pool <= loss (margin x) f (sample drawn)
                     + gap_for (train_size x) (length pool) (budget_at (ceiling (8 * log2 s)))).
  Proof.
    set (top j := norm_at (IZR j)). set (e j := tolerated A p (margin x / 4) (top j)).
    assert (Htop : forall j, 0 < top j) by (intros; apply exp_pos).
    pose proof (fun j => tolerated_solves A p (margin x / 4) _ HA Hp ltac:(lra) (Htop j)) as He.
    pose proof (lt_0_INR d (has_width _ _ Hfits)) as Hd.
    set (model w := through net (decoder (filled plan w))). eapply confidence_weaken.
    { apply (for_every_class _ _ _ _ HT Hpositive Hdelta
        (fun j => map (fun w => loses (margin x / 2) (model w)) (grid (levels (top j) (e j / INR d))
          (parameter_count x)))
        (fun j => INR (parameter_count x) * ln (2 * top j * INR d / e j + 2))).
      intros j. destruct (He j) as [Hej _]. fold (e j) in Hej. specialize (Htop j).
      assert (0 < 2 * top j * INR d / e j) by (apply Rdiv_lt_0_compat; nra).
      rewrite size_of_map. fold (Rpower (2 * top j * INR d / e j + 2) (INR (parameter_count x))).
      rewrite Rpower_pow by lra. replace (2 * top j * INR d / e j) with (2 * top j / (e j / INR d))
        by (field; lra).
      apply grid_size; auto using Rdiv_lt_0_compat. }
    intros drawn Hdrawn Hall weights s Hcount Hs Hnorm. pose proof (norm_is_rounded_up s Hs) as Hup.
    unfold ceiling in *. set (j := (1 - up _)%Z) in *. destruct (He j) as [Hej Hsolves].
    assert (Hnorm' : all_matrices (fun W => frobenius d W <= top j) (filled plan weights))
      by (intros place l r; eapply Rle_trans; [apply Hnorm|exact Hup]).
    destruct (rounded_network d plan weights _ _ (has_width _ _ Hfits)
      (Htop j) Hej Hnorm') as (rounded & Hin & Hnear).
    apply (gap_of_moved _ _ _ _ _ (model rounded)); [easy..| |].
    - intros t answer _. eapply Rle_trans; [apply Hfits|]. rewrite <- Hsolves.
      apply Hmovement; auto using Rlt_le. intros place l r. apply frobenius_limits_spectral, Hnorm'.
    - apply (Hall j), in_map_iff. exists rounded. now rewrite <- Hcount.
  Qed.
End Networks.
