(** Vectors of small integers. Any vector can be rounded to one, and they are few enough for a prior. *)

From Paper Require Export Vectors Logarithms.

Lemma exp_pow k y : exp (INR k * y) = exp y ^ k.
Proof. rewrite <- Rpower_pow by apply exp_pos. unfold Rpower. now rewrite ln_exp. Qed.

(** This gives lower limits on values of exp. *)
Lemma compound k y total : 0 <= y -> total = INR k * y -> (1 + y) ^ k <= exp total.
Proof. intros H ->. rewrite exp_pow. apply pow_incr. pose proof (exp_ineq1_le y). lra. Qed.

Lemma sum_prod {A B} (f : A -> R) (g : B -> R) la lb :
  sum (fun p => f (fst p) * g (snd p)) (list_prod la lb) = sum f la * sum g lb.
Proof. induction la; simpl; [lra|]. rewrite sum_app, sum_map, IHla. simpl. rewrite sum_scale. lra. Qed.

(** * Rounding to integers costs a quarter per entry *)

(** The integers from -n to n. *)
Fixpoint integers (n : nat) : list R :=
  match n with O => [0] | S fewer => INR n :: - INR n :: integers fewer end.

(** A concave parabola is, at one of the two integers around u, at most mu/4 below its value at u. *)
Lemma round_between l mu u k : 0 <= mu -> k <= u <= k + 1 ->
  exists a, (a = k \/ a = k + 1) /\ l * u - mu * (u * u + / 4) <= l * a - mu * (a * a).
Proof.
  intros Hmu Hu. assert (0 <= mu * (u - k - / 2) ^ 2) by (apply Rmult_le_pos; [easy|apply pow2_ge_0]).
  destruct (Rle_dec l (mu * (2 * k + 1))); [exists k|exists (k + 1)]; (split; [tauto|nra]).
Qed.

Lemma round_number l mu u n : 0 <= mu -> - INR n <= u <= INR n ->
  exists a, In a (integers n) /\ l * u - mu * (u * u + / 4) <= l * a - mu * (a * a).
Proof.
  intros Hmu. induction n as [|n IH]; intros Hu.
  { exists 0. simpl in *. replace u with 0 by lra. split; [auto|lra]. }
  assert (Hends : In (INR n) (integers n) /\ In (- INR n) (integers n))
    by (destruct n; cbn [integers In]; [simpl; split; left; lra|tauto]).
  cbn [integers In]. rewrite S_INR in *.
  destruct (Rle_dec (INR n) u); [|destruct (Rle_dec u (- INR n))].
  - destruct (round_between l mu u (INR n)) as (a & Ha & ?); [lra..|]. exists a. destruct Ha; subst; tauto.
  - destruct (round_between l mu u (- (INR n + 1))) as (a & Ha & ?); [lra..|]. exists a.
    replace (- (INR n + 1) + 1) with (- INR n) in Ha by lra. destruct Ha; subst; tauto.
  - destruct IH as (a & ? & ?); [lra|]. exists a. tauto.
Qed.

(** The vector of the pair, with the number of the pair as its entry [k]. *)
Definition set_entry k (p : vector * R) : vector := fun i => if i =? k then snd p else fst p i.

(** All vectors whose first [k] entries are among the values, and whose others are 0. *)
Fixpoint vectors (values : list R) (k : nat) : list vector :=
  match k with O => [zero] | S fewer => map (set_entry fewer) (list_prod (vectors values fewer) values) end.

Lemma sum_set_entry k p (f : nat -> R -> R) :
  sum_below (S k) (fun i => f i (set_entry k p i)) = sum_below k (fun i => f i (fst p i)) + f k (snd p).
Proof.
  rewrite sum_below_S. unfold set_entry. rewrite Nat.eqb_refl. f_equal. apply sum_ext.
  intros i Hi%in_seq. destruct (Nat.eqb_spec i k); [lia|easy].
Qed.

(** Rounding one entry after another loses at most mu/4 for each. *)
Lemma round_vector l mu u n k : 0 <= mu -> (forall i, (i < k)%nat -> - INR n <= u i <= INR n) ->
  exists a, In a (vectors (integers n) k) /\
    dot k l u - mu * (dot k u u + INR k / 4) <= dot k l a - mu * dot k a a.
Proof.
  intros Hmu. induction k as [|k IH]; intros Hu.
  { exists zero. split; [now left|]. unfold dot, sum_below. simpl. lra. }
  destruct IH as (a & Ha & Hgood); [auto|].
  destruct (round_number (l k) mu (u k) n) as (z & Hz & Hlast); [auto..|].
  exists (set_entry k (a, z)). split; [apply in_map, in_prod; easy|]. unfold dot in *.
  rewrite (sum_set_entry k _ (fun i y => l i * y)), (sum_set_entry k _ (fun _ y => y * y)), !sum_below_S, S_INR.
  cbn [fst snd]. lra.
Qed.

(** * Integer vectors are cheap: their weights exp (-|a|^2 / 4) sum to at most exp (1.3 d) *)

(** The terms up to 3 are estimated one by one, and the others by a geometric series. *)
Lemma integers_weight n : sum (fun z => exp (- (z * z) / 4)) (integers n) <= exp 1.3.
Proof.
  set (f z := exp (- (z * z) / 4)). set (q := exp (- / 4)).
  assert (Hq : 0 < q <= 0.7804).
  { split; [apply exp_pos|]. pose proof (compound 16 (/ 64) (/ 4) ltac:(lra) ltac:(simpl; lra)).
    assert (q * exp (/ 4) = 1) by (unfold q; rewrite <- exp_plus, Rplus_opp_l; apply exp_0).
    assert (1.2814 <= exp (/ 4)) by lra. nra. }
  assert (Hpower : forall k y, y = INR k * - / 4 -> exp y <= 0.7804 ^ k)
    by (intros k y ->; rewrite exp_pow; apply pow_incr; fold q; lra).
  assert (Hstep : forall k, sum f (integers (S k)) = 2 * f (INR (S k)) + sum f (integers k)).
  { intros k. cbn [integers sum fold_right]. unfold f at 2. rewrite Rmult_opp_opp. fold (f (INR (S k))).
    unfold sum. lra. }
  assert (Htail : forall k, sum f (integers (k + 3)) + 4 * exp (- (INR k + 4)) <= 3.6).
  { induction k as [|k IH].
    - cbn [plus]. rewrite !Hstep. cbn [integers sum fold_right].
      assert (f 0 <= 0.7804 ^ 0) by (apply Hpower; simpl; lra).
      assert (f (INR 1) <= 0.7804 ^ 1) by (apply Hpower; simpl; lra).
      assert (f (INR 2) <= 0.7804 ^ 4) by (apply Hpower; simpl; lra).
      assert (f (INR 3) <= 0.7804 ^ 9) by (apply Hpower; simpl; lra).
      assert (exp (- (INR 0 + 4)) <= 0.7804 ^ 16) by (apply Hpower; simpl; lra). lra.
    - cbn [plus]. rewrite Hstep, !S_INR, plus_INR. pose proof (pos_INR k).
      assert (f (INR k + INR 3 + 1) <= exp (- (INR k + 4))) by (apply exp_le; simpl; nra).
      replace (- (INR k + 1 + 4)) with (- (INR k + 4) + - 1) by lra. rewrite exp_plus.
      assert (exp (- 1) <= 0.7804 ^ 4) by (apply Hpower; simpl; lra).
      pose proof (exp_pos (- (INR k + 4))). nra. }
  assert (Hf : forall z, 0 < f z) by (intros; apply exp_pos).
  specialize (Htail n). rewrite Nat.add_comm in Htail. cbn [plus] in Htail. rewrite !Hstep in Htail.
  pose proof (Hf (INR (S n))). pose proof (Hf (INR (S (S n)))). pose proof (Hf (INR (S (S (S n))))).
  pose proof (exp_pos (- (INR n + 4))).
  pose proof (compound 64 (1.3 / 64) 1.3 ltac:(lra) ltac:(rewrite INR_IZR_INZ; simpl; lra)). lra.
Qed.

(** The negative logarithm of the weight of a vector. *)
Definition length_price k (a : vector) : R := dot k a a / 4 + 1.3 * INR k.

Lemma vectors_weight n k : sum (fun a => exp (- length_price k a)) (vectors (integers n) k) <= 1.
Proof.
  unfold length_price. induction k as [|k IH].
  { unfold dot, sum_below. simpl. replace (- _) with 0 by lra. rewrite exp_0. lra. }
  cbn [vectors]. rewrite sum_map.
  set (f a := exp (- (dot k a a / 4 + 1.3 * INR k))) in IH. set (g z := exp (- (z * z) / 4) * exp (Ropp 1.3)).
  rewrite (sum_ext _ (fun p => f (fst p) * g (snd p))), sum_prod.
  - rewrite <- (Rmult_1_r 1). apply Rmult_le_compat; try easy.
    1, 2: apply sum_nonneg; intros; unfold f, g; rewrite <- ?exp_plus; left; apply exp_pos.
    unfold g. rewrite sum_scale_r, <- exp_0, <- (Rplus_opp_r 1.3), exp_plus.
    apply Rmult_le_compat_r; [left; apply exp_pos|apply integers_weight].
  - intros p _. unfold f, g, dot. rewrite (sum_set_entry k _ (fun _ y => y * y)), S_INR, <- !exp_plus.
    f_equal. lra.
Qed.
