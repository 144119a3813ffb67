(** From a tolerated perturbation to the gap of the explicit and the layerwise form, without Gaussians.

    The prior is a mixture over the lists of steps in Greedy.v. The size of a step depends on the
    weights, so it is taken from a grid whose points share delta. *)

From Coq Require Import Classical.
From Paper Require Import Formulas Perturbation PacBayes Margin Bindings Greedy.

(** Fatou's lemma, for finitely many outcomes. It lets the lists of steps have any length. *)
Lemma infinitely_often {X} level (outcomes : list X) (claim : nat -> X -> Prop) :
  (forall n, with_confidence level outcomes (claim n)) ->
  with_confidence level outcomes (fun o => forall least, exists n, (least <= n)%nat /\ claim n o).
Proof.
  intros H failing Hfails.
  assert (exists least, forall n o, (least <= n)%nat -> In o outcomes -> failing o = true -> ~ claim n o)
    as [n Hn]; [clear H|apply (H n); intros o; now apply Hn].
  induction outcomes as [|o others IH]; [now exists O|]. destruct IH as [n Hn]; [auto with datatypes|].
  destruct (failing o) eqn:Ho; [|exists n; intros k y ? [<-|]; [congruence|auto]].
  destruct (not_all_ex_not _ _ (Hfails o (or_introl eq_refl) Ho)) as [own Hown].
  exists (Nat.max n own). intros k y ? [<-|]; [intros _ ?; apply Hown; exists k; split; [lia|easy]|apply Hn;
    easy || lia].
Qed.

Lemma change_mirrored d e W W' : spectral_at_most d e (change W' W) -> spectral_at_most d e (change W W').
Proof.
  intros H v. eapply Rle_trans; [right|apply (H v)].
  replace (times d v (change W W')) with (scale (-1) (times d v (change W' W))).
  - rewrite norm_scale, Rabs_left; lra.
  - extensionality j. unfold scale, times, dot, sum_below, change. rewrite <- sum_scale. apply sum_ext. intros.
    ring.
Qed.

(** Some point 2^(-j/8) of the grid lies just under sigma. *)
Lemma on_the_grid sigma : 0 < sigma <= 1 ->
  exists j, INR j <= 8 * ln (/ sigma) / ln 2 + 1 /\ 0.82 <= 0.9 * exp (- INR j * ln 2 / 8) / sigma <= 0.9.
Proof.
  intros Hsigma. pose proof ln_lt_2. set (y := 8 * ln (/ sigma) / ln 2).
  assert (Hln : ln sigma = - y * ln 2 / 8) by (unfold y; rewrite ln_Rinv by lra; field; lra).
  assert (ln sigma <= 0) by (rewrite <- ln_1; apply ln_le; lra).
  assert (ln 2 <= 0.71).
  { rewrite <- (ln_exp 0.71). apply ln_le; [lra|].
    pose proof (compound 32 (0.71 / 32) 0.71 ltac:(lra) ltac:(rewrite INR_IZR_INZ; simpl; lra)). lra. }
  pose proof (Rounding.INR_up y ltac:(nra)) as Hj. exists (Z.to_nat (up y)). set (j := INR _) in *. split; [lra|].
  replace (_ / sigma) with (0.9 * exp ((y - j) * ln 2 / 8)).
  - pose proof (exp_ineq1_le ((y - j) * ln 2 / 8)). pose proof (exp_le ((y - j) * ln 2 / 8) 0 ltac:(nra)).
    rewrite exp_0 in *. nra.
  - replace (- j * ln 2 / 8) with ((y - j) * ln 2 / 8 + ln sigma) by lra. rewrite exp_plus, exp_ln by lra. field.
    lra.
Qed.

Lemma fourth_root_of_two : 1.1875 <= Rpower 2 (1 / 4).
Proof.
  assert (H : Rpower 2 (1 / 4) ^ 4 = 2).
  { rewrite <- Rpower_pow, Rpower_mult by apply exp_pos. replace (_ * _) with 1 by (simpl; lra). apply Rpower_1.
    lra. }
  apply Rnot_lt_le. intros Hsmall. pose proof (exp_pos (1 / 4 * ln 2)) as Hpositive.
  fold (Rpower 2 (1 / 4)) in Hpositive.
  pose proof (pow_incr (Rpower 2 (1 / 4)) 1.1875 4 ltac:(lra)). lra.
Qed.

(** The calculator divides epsilon by this, to get sigma. *)
Definition divisor (d N_w : R) : R := 2 * sqrt d + sqrt 2 * sqrt (ln (2 * N_w)).

Lemma divisor_is_large d N_w : 0 < d -> 1 <= N_w ->
  0 < divisor d N_w /\ 0 <= ln (2 * N_w) /\ 4 * d + 2 * ln (2 * N_w) <= divisor d N_w ^ 2.
Proof.
  intros Hd HN. assert (Hln : 0 <= ln (2 * N_w)) by (rewrite <- ln_1; apply ln_le; lra).
  unfold divisor. rewrite <- sqrt_mult_alt by lra.
  pose proof (sqrt_lt_R0 _ Hd). pose proof (sqrt_pos (2 * ln (2 * N_w))).
  pose proof (sqrt_sqrt d). pose proof (sqrt_sqrt (2 * ln (2 * N_w))). nra.
Qed.

(** A term of weight exp (-cost) / 4 in a small mixture is small too. This gives the three summands of the gap. *)
Lemma term_of_a_small_mixture value cost mixed T shares level : 0 < T -> 0 < shares -> 0 < level ->
  exp (- cost) * exp value / 4 <= mixed -> mixed * / T <= shares / level ->
  value <= ln (4 * T / level) + cost + ln shares.
Proof.
  intros HT Hshares Hlevel Hterm Hsmall. apply Rnot_lt_le. intros Hlarge%exp_increasing. revert Hlarge.
  apply Rle_not_lt. rewrite !exp_plus, !exp_ln by (try apply Rdiv_lt_0_compat; lra). pose proof (exp_pos cost).
  apply (Rmult_le_compat_l (4 * exp cost)) in Hterm; [|lra].
  apply (Rmult_le_compat_l (4 * exp cost * T)) in Hsmall; [|nra]. rewrite exp_Ropp in Hterm.
  eapply Rle_trans; [|eapply Rle_trans; [exact Hterm|eapply Rle_trans; [|eapply Rle_trans; [exact Hsmall|]]]];
    right; field; lra.
Qed.

Section AnyModel.
  Variables (x : stats) (model : (nat -> matrix) -> scores) (pool : list triple).
  Let d := max_dimension x.
  Let N_w := matrix_count x.
  Hypotheses (Hd : (0 < d)%nat) (Hcount : (0 < N_w)%nat) (Hsizes : sizes_fit x pool) (Hdelta : 0 < delta x).

  Let T := CountingTD.theta x 0.
  Let D := divisor (INR d) (INR N_w).
  Let origin : nat -> matrix := fun _ _ _ => 0.
  (** The size c of a step, at point [j] of the grid. *)
  Let step_size (j : nat) : R := 0.9 * exp (- INR j * ln 2 / 8) * D / (2 * INR d).
  (** This is large if the margin loss of these weights on the draw is misleading. *)
  Let moment drawn W : R := exp (surprise (train_size x) pool (loses (margin x / 2) (model W)) drawn).

  (** By Markov's inequality, the prior's mean of the moment is small at every point of the grid. *)
  Lemma mixtures_are_small : with_confidence (delta x) (draws (train_size x) pool) (fun drawn =>
    forall least, exists n, (least <= n)%nat /\ forall j,
    mixture d N_w (step_size j) n (moment drawn) origin * / T <= (INR j + 1) * (INR j + 2) / delta x).
  Proof.
    destruct (theta_is_enough x pool 0 Hsizes) as [HT Hpositive]. fold T in HT, Hpositive.
    pose proof (Rinv_0_lt_compat _ Hpositive). apply infinitely_often. intros n.
    apply (markov_for_all _ _ Hdelta (fun j drawn => mixture d N_w (step_size j) n (moment drawn) origin * / T)).
    - intros. apply Rmult_le_pos; [apply mixture_nonneg; left; apply exp_pos|lra].
    - intros j. rewrite sum_scale_r. apply (Rmult_le_reg_l T); [easy|].
      rewrite Rmult_comm, Rmult_assoc, Rinv_l, Rmult_1_r by lra.
      apply mixture_mean; [easy|apply Rmult_le_pos; [lra|apply pos_INR]|intros W; apply HT].
  Qed.

  (** At some point of the grid, a list of steps ends near the weights and costs at most the main term. *)
  Lemma a_cheap_list W epsilon w2 : 0 < epsilon -> sum_below N_w (fun k => squares d (W k)) <= w2 ->
    exists j least near, INR j <= ByLayers.prior_index x epsilon w2 /\
      (forall k, (k < N_w)%nat -> spectral_at_most d epsilon (change (W k) (near k))) /\
      forall G n, (forall W, 0 <= G W) -> (least <= n)%nat ->
      exp (- ByLayers.complexity x epsilon w2) * G near / 4 <= mixture d N_w (step_size j) n G origin.
  Proof.
    intros Hepsilon Hw2. pose proof (lt_0_INR _ Hd) as Hwidth.
    pose proof (divisor_is_large _ _ Hwidth (le_INR 1 _ Hcount)) as HD. fold D in HD.
    set (sigma := ByLayers.sigma x epsilon w2).
    assert (Hsigma : 0 < sigma <= 1 /\ sigma * D <= epsilon).
    { change sigma with (Rmin 1 (epsilon / D)). pose proof (Rdiv_lt_0_compat epsilon D Hepsilon (proj1 HD)).
      assert (epsilon / D * D = epsilon) by (field; lra). unfold Rmin. destruct Rle_dec; nra. }
    destruct (on_the_grid sigma (proj1 Hsigma)) as (j & Hj & Hz).
    set (K := Rpower 2 (1 / 4) / sigma ^ 2). pose proof fourth_root_of_two.
    assert (HK : 0 < K) by (apply Rdiv_lt_0_compat; nra).
    assert (exists least, K * apart d N_w origin W < INR least) as [least Hleast].
    { eexists. eapply Rle_lt_trans; [apply Rle_abs|apply Rounding.INR_up, Rabs_pos]. }
    destruct (greedy d N_w (step_size j) Hd Hcount (sigma * D) _ K W ltac:(nra) Hz)
      with (n := least) (from := origin) as (near & Hnear & Hweight); [unfold step_size; field; lra| |easy|].
    { replace (K * _) with (Rpower 2 (1 / 4) * D ^ 2) by (unfold K; field; lra). nra. }
    exists j, least, near. split; [exact Hj|split].
    - intros k Hk v. eapply Rle_trans; [apply (change_mirrored _ _ _ _ (Hnear k Hk))|].
      apply Rmult_le_compat_r; [apply norm_nonneg|easy].
    - intros G n HG Hn. eapply Rle_trans; [|exact (Hweight G n HG Hn)].
      assert (Hapart : apart d N_w origin W <= w2).
      { eapply Rle_trans; [right|exact Hw2]. apply sum_ext. intros k _. f_equal.
        extensionality p. extensionality q. unfold change, origin. ring. }
      replace (ByLayers.complexity x epsilon w2) with (K * w2) by (unfold ByLayers.complexity, K; fold sigma;
        field; lra).
      pose proof (exp_le (- (K * w2)) (- (K * apart d N_w origin W)) ltac:(nra)). specialize (HG near). nra.
  Qed.

  (** For all weights at once, and any epsilon that they tolerate. *)
  Lemma from_epsilon : with_confidence (delta x) (draws (train_size x) pool) (fun drawn =>
    forall W epsilon w2, 0 < epsilon -> sum_below N_w (fun k => squares d (W k)) <= w2 ->
    (forall moved, (forall k, (k < N_w)%nat -> spectral_at_most d epsilon (change (W k) (moved k))) ->
       scores_within (margin x / 4) pool (model W) (model moved)) ->
    loss 0 (model W) pool <= loss (margin x) (model W) (sample drawn) + ByLayers.gap x epsilon w2).
  Proof.
    eapply confidence_weaken; [exact mixtures_are_small|].
    intros drawn Hdrawn Hall W epsilon w2 Hepsilon Hw2 Htolerates.
    destruct (a_cheap_list W epsilon w2 Hepsilon Hw2) as (j & least & near & Hj & Hnear & Hweight).
    destruct (Hall least) as (n & Hn & Hsmall). pose proof (pos_INR j).
    unfold ByLayers.gap. change (ByLayers.beta x _ _) with (CountingTD.beta x 0). rewrite (gap_is x pool 0 Hsizes).
    apply (gap_of_moved _ _ _ _ _ (model near)); [now apply sizes_in_order|easy|now apply Htolerates|].
    eapply term_of_a_small_mixture; [apply (theta_is_enough x pool 0 Hsizes)|nra|easy| |].
    - apply (Hweight (moment drawn) n); [left; apply exp_pos|easy].
    - eapply Rle_trans; [exact (Hsmall j)|]. apply Rmult_le_compat_r; [left; now apply Rinv_0_lt_compat|nra].
  Qed.
End AnyModel.

(** * A network whose slots hold N_w matrices *)

Lemma zero_is_spectral d e : 0 <= e -> spectral_at_most d e (fun _ _ => 0).
Proof.
  intros. apply frobenius_limits_spectral.
  eapply Rle_trans; [apply (frobenius_of_small_entries d _ 0)|]; intros; rewrite ?Rabs_R0; lra.
Qed.

Lemma placed_is_spectral d N_w plan e W : 0 <= e -> (forall k, (k < N_w)%nat -> spectral_at_most d e (W k)) ->
  all_matrices (spectral_at_most d e) (placed N_w plan W).
Proof.
  intros He H place l r. pose proof (zero_is_spectral d e He). unfold placed.
  destruct (plan place l r) as [|k|k]; [easy|..]; destruct (Nat.ltb_spec k N_w); try easy; [now apply H|].
  replace (fun i j => - W k i j) with (change (W k) (fun _ _ => 0)).
  - apply change_mirrored. replace (change _ _) with (W k); [now apply H|].
    extensionality p. extensionality q. unfold change. ring.
  - extensionality p. extensionality q. unfold change. ring.
Qed.

Lemma placed_changes N_w plan W moved :
  changes (placed N_w plan W) (placed N_w plan moved) = placed N_w plan (fun k => change (W k) (moved k)).
Proof.
  repeat (apply functional_extensionality; intro). unfold changes, change, placed.
  destruct plan; try destruct (_ <? _); ring.
Qed.

Lemma epsilons_are_positive x net s : fits x net -> 0 < margin x -> 0 < s ->
  0 < ExplicitTD.epsilon x s /\ 0 < ExplicitSM.epsilon x s.
Proof.
  intros Hfits Hmargin Hs. unfold ExplicitTD.epsilon, ExplicitSM.epsilon.
  destruct (td_is x s) as [-> ->], (sm_is x s) as [-> ->], (amplitudes_are_positive x net Hfits).
  rewrite !epsilon_is by easy. split; apply tolerated_solves; easy || lia || lra.
Qed.

(** The explicit form, for any decoder that tolerates [epsilon s] at the norm s. *)
Lemma by_steps x net plan pool (decoder : matrices -> scores) (epsilon : R -> R) :
  let d := max_dimension x in let N_w := matrix_count x in
  fits x net -> (0 < N_w)%nat -> sizes_fit x pool -> 0 < delta x -> (forall s, 0 < s -> 0 < epsilon s) ->
  (forall W moved s t j, 0 < s -> all_matrices (spectral_at_most d s) W ->
     all_matrices (spectral_at_most d (epsilon s)) (changes W moved) ->
     Rabs (decoder moved t j - decoder W t j) <= margin x / 4) ->
  with_confidence (delta x) (draws (train_size x) pool) (fun drawn =>
    forall W s, 0 < s -> (forall k, (k < N_w)%nat -> frobenius d (W k) <= s) ->
    let f := through net (decoder (placed N_w plan W)) in
    loss 0 f pool <= loss (margin x) f (sample drawn) + ByLayers.gap x (epsilon s) (INR N_w * s ^ 2)).
Proof.
  intros d N_w Hfits Hcount Hsizes Hdelta Hepsilon Hmovement. eapply confidence_weaken.
  { apply (from_epsilon x (fun W => through net (decoder (placed N_w plan W)))); easy || apply Hfits. }
  intros drawn _ H W s Hs Hnorm. specialize (Hepsilon s Hs). apply (H W); [easy| |].
  - fold N_w. rewrite <- (size_of_seq N_w 0) at 2. rewrite <- sum_const. apply sum_le. intros k Hk%in_seq.
    rewrite <- (pow2_sqrt _ (squares_nonneg _ _)). apply pow_incr. split; [apply sqrt_pos|apply Hnorm; lia].
  - intros moved Hmoved t j _. eapply Rle_trans; [apply Hfits|]. apply (Hmovement _ _ s); [easy| |].
    + apply placed_is_spectral; [lra|]. intros. now apply frobenius_limits_spectral, Hnorm.
    + rewrite placed_changes. apply placed_is_spectral; [lra|easy].
Qed.
