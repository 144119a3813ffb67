(** The Euclidean norm, and the norms of matrices. *)

From Coq Require Export FunctionalExtensionality.
From Paper Require Export Network Sums.

(** Proves an equation between vectors, entry by entry. *)
Ltac by_entries := extensionality index; unfold add, sub, scale, zero; try ring.

Section Norms.
  Variable d : nat.
  Local Notation dot := (dot d).
  Local Notation norm := (norm d).
  Local Notation times := (times d).

  Lemma dot_nonneg v : 0 <= dot v v.
  Proof. apply sum_nonneg. intros. nra. Qed.

  Lemma norm_nonneg v : 0 <= norm v.
  Proof. apply sqrt_pos. Qed.

  Lemma norm_squared v : norm v * norm v = dot v v.
  Proof. apply sqrt_sqrt, dot_nonneg. Qed.

  Lemma norm_at_most v most : 0 <= most -> dot v v <= most * most -> norm v <= most.
  Proof. rewrite <- norm_squared. pose proof (norm_nonneg v). nra. Qed.

  Lemma dot_comm u v : dot u v = dot v u.
  Proof. apply sum_ext. intros. ring. Qed.

  Lemma dot_add u v w : dot (add u v) w = dot u w + dot v w.
  Proof. unfold Network.dot, sum_below, add. rewrite <- sum_plus. apply sum_ext. intros. ring. Qed.

  Lemma dot_scale c u v : dot (scale c u) v = c * dot u v.
  Proof. unfold Network.dot, sum_below, scale. rewrite <- sum_scale. apply sum_ext. intros. ring. Qed.

  Lemma dot_sub u v w : dot (sub u v) w = dot u w - dot v w.
  Proof. replace (sub u v) with (add u (scale (-1) v)) by by_entries. rewrite dot_add, dot_scale. ring. Qed.

  Lemma cauchy_schwarz_squared u v : dot u v * dot u v <= dot u u * dot v v.
  Proof.
    (* Lagrange's identity: the difference is half of a sum of squares. *)
    assert (H : 0 <= sum_below d (fun i => dot (sub (scale (u i) v) (scale (v i) u))
                                               (sub (scale (u i) v) (scale (v i) u))))
      by (apply sum_nonneg; intros; apply dot_nonneg).
    unfold sum_below in H.
    rewrite (sum_ext _ (fun i => u i * u i * dot v v + v i * v i * dot u u - u i * v i * (2 * dot u v))) in H.
    - rewrite sum_minus, sum_plus, !sum_scale_r in H. unfold Network.dot, sum_below in *. lra.
    - intros i _. rewrite dot_sub, !dot_scale, !(dot_comm _ (sub _ _)), !dot_sub, !dot_scale, (dot_comm v u).
      ring.
  Qed.

  Lemma cauchy_schwarz u v : Rabs (dot u v) <= norm u * norm v.
  Proof.
    unfold Network.norm. rewrite <- sqrt_mult, <- sqrt_Rsqr_abs by apply dot_nonneg.
    apply sqrt_le_1_alt, cauchy_schwarz_squared.
  Qed.

  Lemma triangle u v : norm (add u v) <= norm u + norm v.
  Proof.
    pose proof (norm_nonneg u). pose proof (norm_nonneg v). apply norm_at_most; [lra|].
    rewrite dot_add, !(dot_comm _ (add _ _)), !dot_add, (dot_comm v u), <- !norm_squared.
    pose proof (cauchy_schwarz u v). pose proof (Rle_abs (dot u v)). lra.
  Qed.

  Lemma norm_scale c v : norm (scale c v) = Rabs c * norm v.
  Proof.
    unfold Network.norm. rewrite dot_scale, dot_comm, dot_scale, <- Rmult_assoc, sqrt_mult_alt by nra.
    now rewrite <- sqrt_Rsqr_abs.
  Qed.

  Lemma norm_zero : norm zero = 0.
  Proof. replace zero with (scale 0 zero) by by_entries. rewrite norm_scale, Rabs_R0. ring. Qed.

  Lemma sub_zero v : sub v zero = v.
  Proof. by_entries. Qed.

  Lemma norm_sub_comm u v : norm (sub u v) = norm (sub v u).
  Proof. unfold Network.norm. f_equal. apply sum_ext. intros. unfold sub. ring. Qed.

  Lemma reverse_triangle u v : Rabs (norm u - norm v) <= norm (sub u v).
  Proof.
    assert (H : forall a b, norm a <= norm (sub a b) + norm b).
    { intros a b. replace a with (add (sub a b) b) at 1 by by_entries. apply triangle. }
    pose proof (H u v). pose proof (H v u). rewrite (norm_sub_comm v u) in *. apply Rabs_le. lra.
  Qed.

  Lemma times_change v v' W W' :
    sub (times v' W') (times v W)
    = add (add (times (sub v' v) W) (times (sub v' v) (change W W'))) (times v (change W W')).
  Proof.
    extensionality j. unfold add, sub, Network.times, Network.dot, sum_below, change.
    rewrite <- !sum_plus, <- sum_minus. apply sum_ext. intros. ring.
  Qed.

  Lemma frobenius_limits_spectral s W : frobenius d W <= s -> spectral_at_most d s W.
  Proof.
    intros H v. eapply Rle_trans; [|apply Rmult_le_compat_r; [apply norm_nonneg|exact H]].
    unfold frobenius, squares, Network.norm. rewrite Rmult_comm, <- sqrt_mult_alt by apply dot_nonneg.
    apply sqrt_le_1_alt. unfold sum_below at 1. rewrite <- sum_scale. apply sum_le. intros j _.
    eapply Rle_trans; [apply cauchy_schwarz_squared|]. right. f_equal. apply sum_ext. intros. ring.
  Qed.

  Lemma entry_le_frobenius W i j : (i < d)%nat -> (j < d)%nat -> Rabs (W i j) <= frobenius d W.
  Proof.
    intros Hi Hj. rewrite <- sqrt_Rsqr_abs, Rsqr_pow2. apply sqrt_le_1_alt.
    eapply Rle_trans; [|apply (term_le_sum _ _ j); [|apply in_seq; lia]].
    - apply (term_le_sum (fun i => W i j ^ 2)); [intros; apply pow2_ge_0|apply in_seq; lia].
    - intros. apply sum_nonneg. intros. apply pow2_ge_0.
  Qed.

  Lemma frobenius_of_small_entries W most : 0 <= most ->
    (forall i j, (i < d)%nat -> (j < d)%nat -> Rabs (W i j) <= most) -> frobenius d W <= INR d * most.
  Proof.
    intros Hmost H. pose proof (pos_INR d). rewrite <- (sqrt_pow2 (INR d * most)) by nra. apply sqrt_le_1_alt.
    apply Rle_trans with (sum_below d (fun _ => sum_below d (fun _ => most ^ 2))).
    - apply sum_le. intros j Hj%in_seq. apply sum_le. intros i Hi%in_seq. apply pow_maj_Rabs, H; lia.
    - unfold sum_below. rewrite !sum_const, size_of_seq. lra.
  Qed.

  Lemma elementwise_is_activation C (f : R -> R) : 0 <= C -> f 0 = 0 ->
    (forall a b, Rabs (f a - f b) <= C * Rabs (a - b)) -> is_activation d C (fun v i => f (v i)).
  Proof.
    intros HC Hzero Hslope. repeat split; [easy|now by_entries|]. intros u v.
    rewrite <- (Rabs_pos_eq C), <- norm_scale by easy. apply sqrt_le_1_alt, sum_le. intros i _.
    apply Rsqr_le_abs_1. unfold sub, scale. now rewrite Rabs_mult, (Rabs_pos_eq C).
  Qed.

  Lemma euclidean_is_distance : is_distance d 1 (euclidean d).
  Proof.
    unfold euclidean. repeat split; [lra|rewrite <- norm_zero; f_equal; by_entries|]. intros.
    eapply Rle_trans; [apply reverse_triangle|].
    replace (sub (sub _ t') _) with (add (add (sub h' h) (sub r' r)) (sub t t')) by by_entries.
    pose proof (triangle (add (sub h' h) (sub r' r)) (sub t t')). pose proof (triangle (sub h' h) (sub r' r)).
    rewrite (norm_sub_comm t' t). lra.
  Qed.
End Norms.
