(** Any matrices are within epsilon, in spectral norm, of a cheap sum of steps.

    A step adds c a b^T to one matrix, for integer vectors a and b. Its price is the negative logarithm
    of its weight in a prior. A matrix that is still further than epsilon from its target has a step that
    lowers the squared Frobenius distance by at least the price over K. So all steps together cost at
    most K times the weights' squared norm, which is the main term of the explicit form. *)

From Coq Require Import Classical.
From Paper Require Export IntegerVectors.

(** * One step *)

Section Step.
  Variable d : nat.
  Hypothesis Hd : (0 < d)%nat.

  (** The integer vectors from which a step is made. *)
  Definition directions : list vector := vectors (integers (2 * d)) d.
  Let form (W : matrix) (a b : vector) := dot d (times d a W) b.

  Lemma squares_nonneg W : 0 <= squares d W.
  Proof. apply sum_nonneg. intros. apply sum_nonneg. intros. apply pow2_ge_0. Qed.

  Lemma form_on_the_left W a b : form W a b = dot d (fun i => dot d (W i) b) a.
  Proof.
    unfold form, times, dot, sum_below. erewrite sum_ext by (intros; rewrite <- sum_scale_r; reflexivity).
    rewrite sum_swap. apply sum_ext. intros. rewrite <- sum_scale_r. apply sum_ext. intros. ring.
  Qed.

  Lemma squares_after W c a b :
    squares d (fun i j => W i j - c * a i * b j)
    = squares d W - 2 * c * form W a b + c * c * dot d a a * dot d b b.
  Proof.
    unfold squares, form, times, dot, sum_below. rewrite <- !sum_scale, <- sum_minus, <- sum_plus.
    apply sum_ext. intros j _. induction (seq 0 d) as [|i rest IH]; cbn [sum fold_right]; [ring|].
    unfold sum in IH. rewrite IH. ring.
  Qed.

  (** A vector can be stretched to the squared length 7d/4, and its entries are then small enough to round. *)
  Lemma stretched v : 0 < norm d v -> exists c, 0 < c /\ (c * norm d v) ^ 2 = 7 * INR d / 4 /\
    dot d (scale c v) (scale c v) = 7 * INR d / 4 /\
    forall i, (i < d)%nat -> - INR (2 * d) <= scale c v i <= INR (2 * d).
  Proof.
    intros Hv. pose proof (le_INR 1 d Hd) as Hone. simpl in Hone. exists (sqrt (7 * INR d / 4) / norm d v).
    set (c := _ / norm d v). assert (Hc : (c * norm d v) ^ 2 = 7 * INR d / 4)
      by (rewrite <- (pow2_sqrt (7 * INR d / 4)) by lra; unfold c; field; lra).
    assert (Hdot : dot d (scale c v) (scale c v) = 7 * INR d / 4)
      by (rewrite dot_scale, dot_comm, dot_scale, <- norm_squared; lra).
    split; [apply Rdiv_lt_0_compat; [apply sqrt_lt_R0|]; lra|]. do 2 (split; [easy|]). intros i Hi.
    assert (scale c v i * scale c v i <= 7 * INR d / 4).
    { rewrite <- Hdot. apply (term_le_sum (fun i => scale c v i * scale c v i)); [intros; nra|apply in_seq; lia]. }
    rewrite mult_INR. simpl. nra.
  Qed.

  (** A matrix of spectral norm above e loses 0.762 e^2 of its squares to some integer step. *)
  Lemma good_step W e z K : 0 < e -> 0.82 <= z <= 0.9 -> 0 <= K -> ~ spectral_at_most d e W ->
    let c := z * e / (2 * INR d) in
    exists a b, In a directions /\ In b directions /\
      0.762 * K * e ^ 2 - INR d + (dot d a a + dot d b b) / 4
      <= K * (squares d W - squares d (fun i j => W i j - c * a i * b j)).
  Proof.
    (* The matrix stretches some vector by more than e. Take it and its image, at the right lengths. *)
    intros He Hz HK [v0 Hlarge%Rnot_le_lt]%not_all_ex_not c. pose proof (lt_0_INR d Hd) as Hpositive.
    assert (Hv0 : 0 < norm d v0).
    { pose proof (frobenius_limits_spectral d _ W (Rle_refl _) v0). destruct (norm_nonneg d v0) as [|E]; [easy|].
      rewrite <- E in *. lra. }
    set (y := times d v0 W) in *. assert (Hy : 0 < norm d y) by nra.
    destruct (stretched v0 Hv0) as (cu & Hcu & Hlu & Huu & Hu), (stretched y Hy) as (cv & Hcv & Hlv & Hvv & Hv).
    set (u := scale cu v0) in *. set (v := scale cv y) in *.
    assert (Hform : e * (7 * INR d / 4) <= form W u v).
    { unfold u. rewrite form_on_the_left, dot_comm, dot_scale, dot_comm, <- form_on_the_left. unfold form, v.
      rewrite dot_comm, dot_scale. fold y. rewrite <- norm_squared, <- Hlu.
      assert (E : cv * norm d y = cu * norm d v0) by (apply Rsqr_inj; unfold Rsqr; nra).
      replace (cu * (cv * _)) with (cu * (cv * norm d y) * norm d y) by ring. rewrite E.
      assert (0 < cu * (cu * norm d v0)) by (repeat apply Rmult_lt_0_compat; easy). nra. }
    (* Round the two to integers, one after the other. *)
    assert (Hc : 0 < c) by (apply Rdiv_lt_0_compat; nra).
    assert (HKc : 0 <= K * c * c) by (apply Rmult_le_pos; nra).
    destruct (round_vector (scale (2 * K * c) (fun i => dot d (W i) v)) (K * c * c * (2 * INR d) + / 4) u (2 * d) d)
      as (a & Ha & Hfirst); [nra|easy|].
    pose proof (dot_nonneg d a).
    destruct (round_vector (scale (2 * K * c) (times d a W)) (K * c * c * dot d a a + / 4) v (2 * d) d)
      as (b & Hb & Hsecond); [nra|easy|].
    exists a, b. do 2 (split; [easy|]). rewrite squares_after.
    rewrite !dot_scale, <- !form_on_the_left, Huu in Hfirst. rewrite !dot_scale, Hvv in Hsecond.
    fold (form W a v) (form W a b) in Hsecond.
    (* Before the rounding, the gain was at least (7z/4 - z^2) e^2. *)
    assert (Hgain : 0.762 * e ^ 2 <= 2 * c * form W u v - c * c * (2 * INR d) * (2 * INR d)).
    { assert (E : c * (2 * INR d) = z * e) by (unfold c; field; lra).
      replace (c * c * _ * _) with ((z * e) ^ 2) by (rewrite <- E; ring).
      assert (7 / 4 * e * (z * e) <= 2 * c * form W u v) by (rewrite <- E; nra).
      assert (0.762 <= 7 / 4 * z - z * z) by nra. assert (0 < e * e) by nra. nra. }
    apply (Rmult_le_compat_l K) in Hgain; [lra|easy].
  Qed.
End Step.

(** * All steps, as a mixture whose weights sum to at most 1 *)

Section Mixture.
  Variables (d N_w : nat) (c : R).
  Hypotheses (Hd : (0 < d)%nat) (Hcount : (0 < N_w)%nat).

  (** A step names one of the matrices, and two integer vectors. *)
  Definition steps := list_prod (seq 0 N_w) (list_prod (directions d) (directions d)).
  Definition after (step : nat * (vector * vector)) (W : nat -> matrix) : nat -> matrix :=
    fun k i j => if k =? fst step then W k i j + c * fst (snd step) i * snd (snd step) j else W k i j.
  Definition price (step : nat * (vector * vector)) : R :=
    ln (4 * INR N_w / 3) + (length_price d (fst (snd step)) + length_price d (snd (snd step))).
  (** The squared Frobenius distance, summed over the matrices. *)
  Definition apart (from W : nat -> matrix) : R := sum_below N_w (fun k => squares d (change (from k) (W k))).

  Lemma steps_weight : sum (fun step => exp (- price step)) steps <= 3 / 4.
  Proof.
    pose proof (lt_0_INR _ Hcount). set (f a := exp (- length_price d a)).
    rewrite (sum_ext _ (fun p => (fun _ => / (4 * INR N_w / 3)) (fst p)
                                 * (fun q => f (fst q) * f (snd q)) (snd p))).
    - unfold steps. rewrite (sum_prod (fun _ => _) (fun q => f (fst q) * f (snd q))), sum_prod, sum_const,
      size_of_seq.
      replace (INR N_w * _) with (3 / 4) by (field; lra).
      assert (0 <= sum f (directions d) <= 1); [|nra].
      split; [apply sum_nonneg; left; apply exp_pos|apply vectors_weight].
    - intros p _. unfold price, f. rewrite !Ropp_plus_distr, !exp_plus, (exp_Ropp (ln _)), exp_ln; lra.
  Qed.

  (** The mean of [G] under the prior, over lists of fewer than [n] steps. It stops with chance 1/4, or goes on. *)
  Fixpoint mixture (n : nat) (G : (nat -> matrix) -> R) (from : nat -> matrix) : R :=
    match n with
    | O => 0
    | S fewer => G from / 4 + sum (fun step => exp (- price step) * mixture fewer G (after step from)) steps
    end.

  Lemma mixture_nonneg G n : (forall W, 0 <= G W) -> forall from, 0 <= mixture n G from.
  Proof.
    intros HG. induction n; intros from; simpl; [lra|]. apply Rplus_le_le_0_compat; [specialize (HG from); lra|].
    apply sum_nonneg. intros. apply Rmult_le_pos; [left; apply exp_pos|easy].
  Qed.

  (** The prior has a total weight of at most 1, so it keeps a limit on the mean over the draws. *)
  Lemma mixture_mean {X} (outcomes : list X) G most n : 0 <= most ->
    (forall W, sum (fun o => G o W) outcomes <= most) ->
    forall from, sum (fun o => mixture n (G o) from) outcomes <= most.
  Proof.
    intros Hmost HG. induction n; intros from; simpl; [rewrite sum_const; lra|].
    unfold Rdiv. rewrite sum_plus, sum_scale_r, sum_swap. specialize (HG from).
    enough (sum (fun s => sum (fun o => exp (- price s) * mixture n (G o) (after s from)) outcomes) steps
            <= sum (fun s => exp (- price s) * most) steps) as H
      by (rewrite sum_scale_r in H; pose proof steps_weight; nra).
    apply sum_le. intros. rewrite sum_scale. apply Rmult_le_compat_l; [left; apply exp_pos|easy].
  Qed.

  (** A step changes the distance of its own matrix alone. *)
  Lemma apart_after from W k a b : (k < N_w)%nat ->
    apart from W - apart (after (k, (a, b)) from) W
    = squares d (change (from k) (W k)) - squares d (fun i j => change (from k) (W k) i j - c * a i * b j).
  Proof.
    intros Hk. unfold apart. set (gain := squares d (change _ _) - _).
    set (f i := squares d (change (from i) (W i))). set (g i := squares d (change (after _ from i) (W i))).
    enough (H : forall n, sum_below n f - sum_below n g = if k <? n then gain else 0)
      by (rewrite H; destruct (Nat.ltb_spec k N_w); [easy|lia]).
    assert (Hone : forall i, f i - g i = if i =? k then gain else 0).
    { intros i. unfold f, g, gain, after, change. cbn [fst snd]. destruct (Nat.eqb_spec i k) as [->|]; [|lra].
      do 2 f_equal. extensionality p. extensionality q. ring. }
    induction n as [|n IH]; [unfold sum_below; simpl; lra|]. rewrite !sum_below_S. specialize (Hone n).
    destruct (Nat.ltb_spec k n), (Nat.ltb_spec k (S n)), (Nat.eqb_spec n k); lia || lra.
  Qed.

  Variables (e z K : R) (W : nat -> matrix).
  Hypotheses (He : 0 < e) (Hz : 0.82 <= z <= 0.9) (Hc : c = z * e / (2 * INR d)).
  Hypothesis HK : 4.75 * INR d + 2 * ln (2 * INR N_w) <= K * e ^ 2.

  (** Some list ends near [W], with a weight of at least exp (-K |W - from|^2) / 4. Each step costs 1 or more,
      so [n] steps are enough. *)
  Lemma greedy n : forall from, K * apart from W < INR n ->
    exists near, (forall k, (k < N_w)%nat -> spectral_at_most d e (change (near k) (W k))) /\
      forall G more, (forall W, 0 <= G W) -> (n <= more)%nat ->
      exp (- (K * apart from W)) * G near / 4 <= mixture more G from.
  Proof.
    pose proof (le_INR 1 d Hd) as Hwidth. pose proof (le_INR 1 _ Hcount) as Hmatrices. simpl in Hwidth, Hmatrices.
    assert (Hln : 0 <= ln (4 * INR N_w / 3) <= ln (2 * INR N_w)) by (rewrite <- ln_1; split; apply ln_le; lra).
    assert (HKpositive : 0 <= K) by (assert (0 < e ^ 2) by nra; nra).
    assert (Hapart : forall from, 0 <= K * apart from W)
      by (intros; apply Rmult_le_pos, sum_nonneg; intros; [easy|apply squares_nonneg]).
    induction n as [|n IH]; intros from Hfuel; [specialize (Hapart from); simpl in Hfuel; lra|].
    assert (Hterm : forall G more step, (forall W, 0 <= G W) ->
      0 <= exp (- price step) * mixture more G (after step from))
      by (intros; apply Rmult_le_pos; [left; apply exp_pos|now apply mixture_nonneg]).
    destruct (classic (forall k, (k < N_w)%nat -> spectral_at_most d e (change (from k) (W k))))
      as [Hnear|[k [Hk Hfar]%imply_to_and]%not_all_ex_not].
    - (* Every matrix is near its target, so the list stops here. *)
      exists from. split; [easy|]. intros G [|more] HG ?; [lia|]. simpl.
      assert (exp (- (K * apart from W)) <= 1) by (rewrite <- exp_0; apply exp_le; specialize (Hapart from); lra).
      pose proof (sum_nonneg _ steps (fun step _ => Hterm G more step HG)). specialize (HG from). nra.
    - (* Matrix k is not, so it has a step that pays for itself. *)
      destruct (good_step d Hd _ e z K He Hz HKpositive Hfar) as (a & b & Ha & Hb & Hgain).
      rewrite <- Hc, <- apart_after in Hgain by easy. set (step := (k, (a, b))) in *.
      assert (Hprice : 1 <= price step <= K * apart from W - K * apart (after step from) W).
      { unfold price, length_price. cbn [step fst snd]. pose proof (dot_nonneg d a). pose proof (dot_nonneg d b).
        fold step. lra. }
      destruct (IH (after step from)) as (near & Hnear & Hweight); [rewrite S_INR in Hfuel; lra|].
      exists near. split; [easy|]. intros G [|more] HG ?; [lia|]. simpl. specialize (Hweight G more HG ltac:(lia)).
      assert (Hin : In step steps) by (repeat apply in_prod; try easy; apply in_seq; lia).
      pose proof (term_le_sum _ steps step (fun step _ => Hterm G more step HG) Hin) as Hsum. cbv beta in Hsum.
      assert (Hexp : exp (- (K * apart from W)) <= exp (- price step) * exp (- (K * apart (after step from) W)))
        by (rewrite <- exp_plus; apply exp_le; lra).
      apply (Rmult_le_compat_r (G near)) in Hexp; [|easy].
      apply (Rmult_le_compat_l (exp (- price step))) in Hweight; [|left; apply exp_pos]. specialize (HG from). lra.
  Qed.
End Mixture.
