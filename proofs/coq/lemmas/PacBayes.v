(** The transductive PAC-Bayes bound over a finite class, and its form for one drawn model. *)

From Paper Require Import Sums Logarithms.

(** a ln (a / b) lies above each of its tangents. *)
Lemma above_tangent a b c : 0 <= a -> 0 <= b -> (b = 0 -> a = 0) -> 0 < c ->
  a * ln c + a - b * c <= a * ln (a / b).
Proof.
  intros [Ha| <-] Hb Hzero Hc; [|nra]. assert (0 < b) by lra.
  pose proof (ln_below_tangent (b * c / a) ltac:(apply Rdiv_lt_0_compat; nra)) as Hln%(Rmult_le_compat_l a);
    [|lra].
  rewrite ln_div, ln_mult in Hln by nra. rewrite ln_div by easy.
  replace (a * (b * c / a - 1)) with (b * c - a) in Hln by (field; lra). lra.
Qed.

Section Class.
  Context {model : Type} (class : list model).
  Local Notation mean := (mean class).
  Variable Q : model -> R.
  Hypothesis HQ : is_distribution class Q.

  Lemma mean_le f g : (forall w, f w <= g w) -> mean Q f <= mean Q g.
  Proof. intros H. apply sum_le. intros w _. apply Rmult_le_compat_l; [apply HQ|apply H]. Qed.

  Lemma mean_linear a b c f g : mean Q (fun w => a * f w + b * g w + c) = a * mean Q f + b * mean Q g + c.
  Proof.
    rewrite <- (Rmult_1_r c) at 1. rewrite <- (proj2 HQ). unfold Losses.mean.
    rewrite <- !sum_scale, <- !sum_plus. apply sum_ext. intros. ring.
  Qed.

  Lemma mean_is a b c f g value : (forall w, value w = a * f w + b * g w + c) ->
    mean Q value = a * mean Q f + b * mean Q g + c.
  Proof. intros H. rewrite <- mean_linear. apply sum_ext. intros w _. now rewrite H. Qed.

  Lemma log_sum a b : (forall w, 0 <= a w /\ 0 <= b w /\ (b w = 0 -> a w = 0)) ->
    mean Q a * ln (mean Q a / mean Q b) <= mean Q (fun w => a w * ln (a w / b w)).
  Proof.
    intros H. destruct HQ as [Hnonneg _].
    assert (Hzero : forall f g, (forall w, 0 <= f w /\ (f w = 0 -> g w = 0)) ->
                    0 <= mean Q f /\ (mean Q f = 0 -> mean Q g = 0)).
    { intros f g Hfg. assert (Hterm : forall w, In w class -> 0 <= Q w * f w)
        by (intros; apply Rmult_le_pos, Hfg; auto).
      split; [now apply sum_nonneg|]. intros Hsum. rewrite <- (Rmult_0_r (INR (length class))), <- sum_const.
      apply sum_ext. intros w Hw. pose proof (term_le_sum _ _ w Hterm Hw). specialize (Hterm w Hw).
      destruct (Rmult_integral (Q w) (f w)) as [->| ->%Hfg]; unfold Losses.mean in *; lra. }
    destruct (Hzero a (fun w => a w * ln (a w / b w))) as [[Ha|Ha] Hboth].
    { intros w. split; [apply H|intros ->; lra]. }
    2: rewrite Hboth, <- Ha; lra.
    destruct (Hzero b a) as [Hb Hba]; [intros w; split; apply H|].
    set (c := mean Q a / mean Q b). assert (Hc : 0 < c) by (apply Rdiv_lt_0_compat; lra).
    eapply Rle_trans; [|apply mean_le; intros w; apply (above_tangent _ _ c); [apply H..|easy]].
    rewrite (mean_is (ln c + 1) (- c) 0 a b (fun w => _ - _)) by (intros; ring).
    right. unfold c. field. lra.
  Qed.

  Lemma kl_is_convex q p :
    (forall w, 0 <= q w <= 1 /\ 0 <= p w <= 1 /\ (p w = 0 -> q w = 0) /\ (p w = 1 -> q w = 1)) ->
    kl (mean Q q) (mean Q p) <= mean Q (fun w => kl (q w) (p w)).
  Proof.
    intros H. pose proof (log_sum q p ltac:(intros w; specialize (H w); lra)) as Hwrong.
    pose proof (log_sum (fun w => 1 - q w) (fun w => 1 - p w) ltac:(intros w; specialize (H w); lra)) as Hright.
    assert (Hrest : forall f, mean Q (fun w => 1 - f w) = 1 - mean Q f)
      by (intros f; rewrite (mean_is (-1) 0 1 f f); intros; ring).
    rewrite !Hrest in Hright. eapply Rle_trans; [exact (Rplus_le_compat _ _ _ _ Hwrong Hright)|].
    unfold Losses.mean. rewrite <- sum_plus. apply sum_le. intros. unfold kl. lra.
  Qed.

  Lemma divergence_is_convex m u q v : 0 < m -> 0 < u -> (forall w, 0 <= q w <= 1 /\ 0 <= v w <= 1) ->
    divergence m u (mean Q q) (mean Q v) <= mean Q (fun w => divergence m u (q w) (v w)).
  Proof.
    intros Hm Hu H. unfold divergence. set (p w := (m * q w + u * v w) / (m + u)).
    assert (Hp : forall w, (m + u) * p w = m * q w + u * v w) by (intros; unfold p; field; lra).
    replace (_ / (m + u)) with (mean Q p)
      by (rewrite (mean_is (m / (m + u)) (u / (m + u)) 0 q v); intros; unfold p; field; lra).
    rewrite (mean_is m u 0 (fun w => kl (q w) (p w)) (fun w => kl (v w) (p w)) (fun w => _ + _))
      by (intros; unfold p; ring).
    rewrite Rplus_0_r. clearbody p.
    apply Rplus_le_compat; (apply Rmult_le_compat_l, kl_is_convex; [lra|]); intros w;
      specialize (H w); specialize (Hp w); repeat split; intros; nra.
  Qed.

  (** Donsker and Varadhan's change of measure. *)
  Lemma change_of_measure P g most : is_prior class P -> 0 < most ->
    mean P (fun w => exp (g w)) <= most -> mean Q g <= KL class Q P + ln most.
  Proof.
    intros [HP _] Hmost H. destruct HQ as [Hnonneg Hone]. unfold KL, Losses.mean in *.
    apply Rle_trans with (sum (fun w => Q w * ln (Q w / P w) + Q w * (ln most - 1) + P w * exp (g w) * / most)
      class).
    - apply sum_le. intros w _. specialize (HP w).
      assert (Hc : 0 < exp (g w) / most) by (apply Rdiv_lt_0_compat; auto using exp_pos).
      pose proof (above_tangent (Q w) (P w) _ (Hnonneg w) ltac:(lra) ltac:(lra) Hc) as Htangent.
      rewrite ln_div, ln_exp in Htangent by auto using exp_pos. lra.
    - rewrite !sum_plus, !sum_scale_r, Hone.
      pose proof (Rinv_0_lt_compat _ Hmost). pose proof (Rinv_r most). nra.
  Qed.
End Class.

(** m D* of one set of wrong triples, on one draw. *)
Definition surprise (m : nat) (pool : list triple) (wrong : triple -> bool) (d : draw triple) : R :=
  divergence (INR m) (INR (length pool - m)) (share wrong (sample d)) (share wrong (unseen d)).

Section Bounds.
  Context {model : Type} (class : list model) (wrong : model -> triple -> bool).
  Variables (m : nat) (pool : list triple) (T level : R).
  Hypotheses (HT : is_normaliser m pool T) (Hpositive : 0 < T) (Hlevel : 0 < level).
  Let moment P d := mean class P (fun w => exp (surprise m pool (wrong w) d)).

  Lemma mean_moment P : is_prior class P -> sum (moment P) (draws m pool) <= T * INR (length (draws m pool)).
  Proof.
    intros [HP Hone]. unfold moment, mean. rewrite sum_swap, <- (Rmult_1_l (T * _)), <- Hone, <- sum_scale_r.
    apply sum_le. intros w _. rewrite sum_scale. apply Rmult_le_compat_l; [left; apply HP|apply HT].
  Qed.

  Lemma moment_is_small P : is_prior class P ->
    with_confidence level (draws m pool) (fun d => moment P d <= T / level).
  Proof.
    intros HP. apply markov; auto using mean_moment. intros d _. apply sum_nonneg. intros w _.
    left. apply Rmult_lt_0_compat; [apply HP|apply exp_pos].
  Qed.

  Lemma for_every_posterior P : (0 < m < length pool)%nat -> is_prior class P ->
    with_confidence level (draws m pool) (fun d => forall Q, is_distribution class Q ->
      divergence (INR m) (INR (length pool - m))
        (mean class Q (fun w => share (wrong w) (sample d))) (mean class Q (fun w => share (wrong w)
          (unseen d)))
      <= KL class Q P + ln (T / level)).
  Proof.
    intros Hm HP. eapply confidence_weaken; [exact (moment_is_small P HP)|]. intros d _ Hsmall Q HQ.
    eapply Rle_trans; [apply divergence_is_convex; auto using share_range; apply lt_0_INR; lia|].
    apply change_of_measure; auto using Rdiv_lt_0_compat.
  Qed.

  Lemma for_one_drawn_model priors (P Q : draw triple -> model -> R) (failing : draw triple -> model -> bool) :
    Forall (is_prior class) priors -> (forall d, In (P d) priors) -> (forall d, is_distribution class (Q d)) ->
    (forall d w, failing d w = true ->
       ln (Q d w / P d w) + ln (T * INR (length priors) / level) < surprise m pool (wrong w) d) ->
    sum (fun d => chance class (Q d) (failing d)) (draws m pool) <= level * INR (length (draws m pool)).
  Proof.
    rewrite Forall_forall. intros Hpriors HP HQ Hfails. set (k := INR (length priors)) in *.
    assert (Hk : 0 < k).
    { apply lt_0_INR. specialize (HP {| sample := []; unseen := [] |}). destruct priors; [easy|simpl; lia]. }
    set (c := T * k / level) in *. assert (Hc : 0 < c) by (apply Rdiv_lt_0_compat; nra).
    assert (Hterm : forall P' d w, In P' priors -> 0 < P' w * exp (surprise m pool (wrong w) d))
      by (intros; apply Rmult_lt_0_compat; [now apply Hpriors|apply exp_pos]).
    apply (Rmult_le_reg_l c); [easy|]. rewrite <- sum_scale.
    apply Rle_trans with (sum (fun d => sum (fun P' => moment P' d) priors) (draws m pool)).
    - apply sum_le. intros d _. apply Rle_trans with (moment (P d) d).
      2: { apply (term_le_sum (fun P' => moment P' d)); [|easy]. intros. apply sum_nonneg. left. auto. }
      unfold chance, moment, mean. rewrite <- sum_scale. apply sum_le. intros w _.
      specialize (Hterm _ d w (HP d)). specialize (Hfails d w). destruct (failing d w); [|lra].
      destruct (proj1 (HQ d) w) as [Hdrawn| <-]; [|lra]. pose proof (proj1 (Hpriors _ (HP d)) w).
      specialize (Hfails eq_refl). apply exp_increasing in Hfails.
      rewrite exp_plus, !exp_ln in Hfails by auto using Rdiv_lt_0_compat.
      replace (c * _) with (P d w * (Q d w / P d w * c)) by (field; lra). apply Rmult_le_compat_l; lra.
    - rewrite sum_swap. eapply Rle_trans; [apply sum_le; intros P' HP'; apply mean_moment; auto|].
      rewrite sum_const. fold k. right. unfold c. field. lra.
  Qed.
End Bounds.
