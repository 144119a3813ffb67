(** A bettor cannot expect to gain against the true mean, even without replacement. *)

From Paper Require Import Sums.

Lemma power_above_tangent a b n : 0 <= a -> 0 <= b -> a ^ S n + INR (S n) * a ^ n * (b - a) <= b ^ S n.
Proof.
  intros Ha Hb. induction n as [|n IH]; [simpl; lra|]. rewrite S_INR.
  assert (0 <= INR (S n) * a ^ n * (b - a) ^ 2) by auto using Rmult_le_pos, pos_INR, pow_le, pow2_ge_0.
  apply (Rmult_le_compat_l b) in IH; [|easy]. cbn [pow] in *. lra.
Qed.

Lemma product_le {A} (f g : A -> R) l : (forall a, In a l -> 0 <= f a <= g a) -> 0 <= product f l
  <= product g l.
Proof.
  induction l as [|a l IH]; simpl; intros H; [lra|].
  specialize (IH (fun b Hb => H b (or_intror Hb))). specialize (H a (or_introl eq_refl)). nra.
Qed.

(** Maclaurin's inequality: the mean product of n of the numbers is at most their mean to the n. *)
Lemma maclaurin {A} (y : A -> R) : (forall a, 0 <= y a) -> forall pool n mu, 0 <= mu ->
  sum y pool <= INR (length pool) * mu ->
  sum (fun d => product y (sample d)) (draws n pool) <= INR (choose (length pool) n) * mu ^ n.
Proof.
  intros Hy. induction pool as [|a pool IH]; intros [|n] mu Hmu Hsum; try (simpl; lra).
  cbn [draws length] in *. rewrite sum_app, !sum_map. simpl product. rewrite sum_scale.
  set (size := length pool) in *. rewrite S_INR in Hsum. simpl in Hsum.
  assert (exists rest, 0 <= rest /\ sum y pool = INR size * rest) as (rest & Hrest & Hmean).
  { destruct pool; [exists 0; simpl; lra|]. assert (0 < INR size) by (apply lt_0_INR; unfold size; simpl; lia).
    exists (sum y (a0 :: pool) / INR size). split; [|field; lra].
    apply Rmult_le_pos; [now apply sum_nonneg|left; now apply Rinv_0_lt_compat]. }
  eapply Rle_trans; [apply Rplus_le_compat; [apply Rmult_le_compat_l; [easy|]|]; apply (IH _ rest); lra|].
  eapply Rle_trans; [|apply Rmult_le_compat_l; [apply pos_INR|apply (power_above_tangent rest); easy]].
  pose proof (f_equal INR (choose_absorbs size n)) as Habsorbs. rewrite !mult_INR, (S_INR size) in Habsorbs.
  rewrite Rmult_plus_distr_l, <- !Rmult_assoc, Habsorbs. cbn [choose pow]. rewrite plus_INR.
  assert (0 <= INR (choose size n) * rest ^ n * ((INR size + 1) * mu - y a - INR size * rest))
    by (repeat apply Rmult_le_pos; auto using pos_INR, pow_le; lra).
  lra.
Qed.

Lemma betting_covers {A} (value : A -> R) pool n stakes level :
  (forall a, 0 <= value a) -> 0 < average value pool -> 0 < level -> stakes <> [] ->
  (forall c, In c stakes -> 0 <= c <= 1) ->
  with_confidence level (draws n pool) (fun d =>
    forall mu, 1 / level < wealth stakes value mu (sample d) -> mu <= average value pool).
Proof.
  intros Hvalue Hmean Hlevel Hsome Hstakes. set (truth := average value pool) in *.
  assert (Hcount : 0 < INR (length stakes)) by (apply lt_0_INR; destruct stakes; [easy|simpl; lia]).
  pose proof (Rinv_0_lt_compat _ Hcount) as Hshare.
  assert (Hfactor : forall c mu a, In c stakes -> truth <= mu ->
                    0 <= 1 + c * (value a / mu - 1) <= 1 + c * (value a / truth - 1)).
  { intros c mu a Hc%Hstakes Hmu. specialize (Hvalue a).
    pose proof (Rinv_le_contravar _ _ Hmean Hmu). pose proof (Rinv_0_lt_compat mu ltac:(lra)).
    assert (0 <= value a / mu <= value a / truth) by nra. nra. }
  eapply confidence_weaken; [apply (markov _ _ Hlevel (fun d => wealth stakes value truth (sample d)) 1);
    [lra| |]|].
  - intros d _. apply Rmult_le_pos; [|lra]. apply sum_nonneg. intros c Hc.
    eapply product_le. intros a _. apply Hfactor; [easy|lra].
  - unfold wealth, average, Rdiv at 1. rewrite sum_scale_r, sum_swap, number_of_draws.
    replace (1 * _) with (INR (length stakes) * (INR (choose (length pool) n) * 1 ^ n) * / INR (length stakes))
      by (rewrite pow1; field; lra).
    apply Rmult_le_compat_r; [lra|]. rewrite <- sum_const. apply sum_le. intros c Hc.
    apply maclaurin; [intros a; apply Hfactor; [easy|lra]|lra|].
    assert (Htotal : sum value pool = INR (length pool) * truth).
    { unfold truth, average. destruct pool; [simpl; lra|]. field. now apply not_0_INR. }
    unfold Rdiv. rewrite sum_plus, sum_scale, sum_minus, sum_scale_r, !sum_const, Htotal. right. field. lra.
  - intros d _ Hpoor mu Hrich. apply Rnot_lt_le. intros Hmu. apply (Rlt_not_le _ _ Hrich).
    eapply Rle_trans; [|exact Hpoor]. apply Rmult_le_compat_r; [lra|]. apply sum_le. intros c Hc.
    apply product_le. intros a _. apply Hfactor; [easy|lra].
Qed.
