(** The theorems, stated on the calculator's own formulas.

    The folder "definitions" has their terms, and "lemmas" the work. Formulas.v is printed from
    SymPy at each build. The theorems behind a certificate are in pacbound/coq/Certificates.v. *)

From Paper Require Export Formulas Network Measures.
From Paper Require Import Perturbation Logarithms PacBayes Margin Counting Betting Bindings Explicit Stages.

(** * The network *)

(** With every spectral norm at most s, no row of H^L is longer than eta_L s^L, and no score of
    either decoder is larger than A s^p. *)
Theorem norms :
  forall x net W s, fits x net -> 0 < s -> all_matrices (spectral_at_most (max_dimension x) s) W ->
  forall v t j,
    norm (max_dimension x) (entity_row (max_dimension x) net W (layers x) v)
      <= ExplicitTD.eta x s * s ^ layers x /\
    Rabs (TD x net W t j) <= ExplicitTD.amplitude x s * Rpower s (ExplicitTD.degree x s) /\
    Rabs (SM x net W t j) <= ExplicitSM.amplitude x s * Rpower s (ExplicitSM.degree x s).
Proof. exact norms_of_rows_and_scores. Qed.

(** Moving every matrix by epsilon moves a TD score by at most A ((s + epsilon)^p - s^p) = gamma/4. *)
Theorem perturbation_td :
  forall x net W moved s, fits x net -> 0 < s -> all_matrices (spectral_at_most (max_dimension x) s) W ->
  0 < margin x ->
  forall t j, all_matrices (spectral_at_most (max_dimension x) (ExplicitTD.epsilon x s)) (changes W moved) ->
    Rabs (TD x net moved t j - TD x net W t j) <= ExplicitTD.movement x s /\ ExplicitTD.movement x s
      = margin x / 4.
Proof. exact td_tolerates_epsilon. Qed.

(** Moving every matrix by epsilon moves an SM score by at most A ((s + epsilon)^p - s^p) = gamma/4. *)
Theorem perturbation_sm :
  forall x net W moved s, fits x net -> 0 < s -> all_matrices (spectral_at_most (max_dimension x) s) W ->
  0 < margin x ->
  forall t j, all_matrices (spectral_at_most (max_dimension x) (ExplicitSM.epsilon x s)) (changes W moved) ->
    Rabs (SM x net moved t j - SM x net W t j) <= ExplicitSM.movement x s /\ ExplicitSM.movement x s
      = margin x / 4.
Proof. exact sm_tolerates_epsilon. Qed.

(** * PAC-Bayes *)

(** Pinsker's inequality: kl(q, p) >= 2 (p - q)^2. *)
Theorem pinsker : forall q p, 0 <= q <= 1 -> 0 < p < 1 -> 2 * (p - q) ^ 2 <= kl q p.
Proof. exact pinsker_inequality. Qed.

(** T <= theta, if 20 <= m <= N - 20. *)
Theorem theta_dominates :
  forall x pool s, sizes_fit x pool -> is_normaliser (train_size x) pool (CountingTD.theta x s).
Proof. now apply theta_is_enough. Qed.

(** The transductive PAC-Bayes bound, for every posterior over a finite class. *)
Theorem pac_bayes :
  forall (model : Type) (class : list model) (wrong : model -> triple -> bool) P m pool T level,
  (0 < m < length pool)%nat -> is_normaliser m pool T -> 0 < T -> 0 < level -> is_prior class P ->
  with_confidence level (draws m pool) (fun d => forall Q, is_distribution class Q ->
    let error triples := mean class Q (fun w => share (wrong w) triples) in
    divergence (INR m) (INR (length pool - m)) (error (sample d)) (error (unseen d))
    <= KL class Q P + ln (T / level)).
Proof. intros. now apply for_every_posterior. Qed.

(** Its disintegrated form, for one model that is drawn from a posterior, with a prior chosen
    among k. The chance of failure is over both draws. *)
Theorem drawn_network :
  forall (model : Type) (class : list model) (wrong : model -> triple -> bool) x pool T priors
         (P Q : draw triple -> model -> R) (failing : draw triple -> model -> bool),
  length pool = total_size x -> (train_size x <= total_size x)%nat ->
  is_normaliser (train_size x) pool T -> 0 < T -> 0 < delta x ->
  Forall (is_prior class) priors -> (forall d, In (P d) priors) -> (forall d, is_distribution class (Q d)) ->
  (forall d w, failing d w = true ->
     Divergence.value x (share (wrong w) (sample d)) (share (wrong w) (unseen d))
     > Budget.value x (ln (Q d w / P d w)) T (INR (length priors))) ->
  let outcomes := draws (train_size x) pool in
  sum (fun d => chance class (Q d) (failing d)) outcomes <= delta x * INR (length outcomes).
Proof.
  intros model class wrong x pool T priors P Q failing Hpool Hm HT ? ? ? ? ? Hfails.
  apply (for_one_drawn_model class wrong _ _ T _ HT) with (priors := priors) (P := P); try easy.
  intros d w Hlarge%Hfails. rewrite divergence_is, <- Hpool in Hlarge by easy.
  pose proof (Rmax_r 0 (ln (Q d w / P d w))). unfold surprise, Budget.value in *. lra.
Qed.

(** Theorem 4.3, over a finite class: for any model f, and any posterior of which half lies within
    gamma/4 of its scores. *)
Theorem theorem_4_3 :
  forall (model : Type) (class : list model) (scores_of : model -> scores) P x pool,
  sizes_fit x pool -> 0 < delta x -> is_prior class P ->
  with_confidence (delta x) (draws (train_size x) pool) (fun d =>
    forall f Q (is_close : model -> bool), is_distribution class Q -> 1 / 2 <= chance class Q is_close ->
    (forall w, is_close w = true -> scores_within (ByMargin.tolerance x (KL class Q P)) pool f (scores_of w)) ->
    loss 0 f pool <= loss (margin x) f (sample d) + ByMargin.gap x (KL class Q P)).
Proof.
  intros model class scores_of P x pool Hsizes Hdelta HP.
  destruct (theta_is_enough x pool 0 Hsizes) as [HT Hpositive].
  eapply confidence_weaken.
  { exact (margin_theorem class scores_of (margin x) _ _ _ _ P (sizes_in_order _ _ Hsizes) HT Hpositive Hdelta
    HP). }
  intros d _ H f Q is_close HQ Hhalf Hclose. rewrite (margin_gap_is x pool _ Hsizes).
  exact (H f Q is_close HQ Hhalf Hclose).
Qed.

(** * The paper's theorems *)

(** Theorem 4.4 at the paper's rate, with explicit constants: for all weights of a TD network at once,
    and any limit s on their Frobenius norms, L_0(pool) <= L_gamma(train) + gap. *)
Theorem explicit_4_4 :
  forall x net plan pool,
  fits x net -> (0 < matrix_count x)%nat -> sizes_fit x pool -> 0 < margin x -> 0 < delta x ->
  with_confidence (delta x) (draws (train_size x) pool) (fun d =>
    forall W s, 0 < s -> (forall k, (k < matrix_count x)%nat -> frobenius (max_dimension x) (W k) <= s) ->
    let f := through net (TD x net (placed (matrix_count x) plan W)) in
    loss 0 f pool <= loss (margin x) f (sample d) + ExplicitTD.gap x s).
Proof.
  intros x net plan pool Hfits ? ? Hmargin ?. apply (by_steps x net plan pool (TD x net) (ExplicitTD.epsilon x));
    try easy.
  - intros. now apply (epsilons_are_positive x net).
  - intros W moved s t j Hs HW Hmoved.
    now destruct (perturbation_td x net W moved s Hfits Hs HW Hmargin t j Hmoved) as [? <-].
Qed.

(** Theorem 4.5 at the paper's rate, with explicit constants: the same for an SM network. *)
Theorem explicit_4_5 :
  forall x net plan pool,
  fits x net -> (0 < matrix_count x)%nat -> sizes_fit x pool -> 0 < margin x -> 0 < delta x ->
  with_confidence (delta x) (draws (train_size x) pool) (fun d =>
    forall W s, 0 < s -> (forall k, (k < matrix_count x)%nat -> frobenius (max_dimension x) (W k) <= s) ->
    let f := through net (SM x net (placed (matrix_count x) plan W)) in
    loss 0 f pool <= loss (margin x) f (sample d) + ExplicitSM.gap x s).
Proof.
  intros x net plan pool Hfits ? ? Hmargin ?. apply (by_steps x net plan pool (SM x net) (ExplicitSM.epsilon x));
    try easy.
  - intros. now apply (epsilons_are_positive x net).
  - intros W moved s t j Hs HW Hmoved.
    now destruct (perturbation_sm x net W moved s Hfits Hs HW Hmargin t j Hmoved) as [? <-].
Qed.

(** Theorem 4.4 in the layerwise form: for all weights of a TD network at once, with the norms and the
    C_phi of each layer, and any epsilon at which the layerwise rules move a score by at most gamma/4. *)
Theorem layerwise_4_4 :
  forall x net plan pool, fits x net -> (0 < matrix_count x)%nat -> sizes_fit x pool -> 0 < delta x ->
  with_confidence (delta x) (draws (train_size x) pool) (fun d =>
    forall W stages epsilon w2, 0 < epsilon ->
    sum_below (matrix_count x) (fun k => squares (max_dimension x) (W k)) <= w2 ->
    is_measured x stages net plan W epsilon [Head; Translation; Tail] ->
    score_movement x stages Rules.td <= Rules.tolerance x ->
    let f := through net (TD x net (placed (matrix_count x) plan W)) in
    loss 0 f pool <= loss (margin x) f (sample d) + ByLayers.gap x epsilon w2).
Proof.
  intros x net plan pool Hfits ? ? ?. eapply confidence_weaken.
  { apply (from_epsilon x (fun W => through net (TD x net (placed (matrix_count x) plan W))));
    easy || apply Hfits. }
  intros d _ Hgap W stages epsilon w2 ? ? ? Hsmall. apply (Hgap W); [easy..|]. intros moved ? t j _.
  eapply Rle_trans; [apply Hfits|]. eapply Rle_trans; [|exact Hsmall]. now apply (td_moves _ _ _ _ _ _ epsilon).
Qed.

(** Theorem 4.5 in the layerwise form: the same for an SM network. *)
Theorem layerwise_4_5 :
  forall x net plan pool, fits x net -> (0 < matrix_count x)%nat -> sizes_fit x pool -> 0 < delta x ->
  with_confidence (delta x) (draws (train_size x) pool) (fun d =>
    forall W stages epsilon w2, 0 < epsilon ->
    sum_below (matrix_count x) (fun k => squares (max_dimension x) (W k)) <= w2 ->
    is_measured x stages net plan W epsilon [Bilinear] ->
    score_movement x stages Rules.sm <= Rules.tolerance x ->
    let f := through net (SM x net (placed (matrix_count x) plan W)) in
    loss 0 f pool <= loss (margin x) f (sample d) + ByLayers.gap x epsilon w2).
Proof.
  intros x net plan pool Hfits ? ? ?. eapply confidence_weaken.
  { apply (from_epsilon x (fun W => through net (SM x net (placed (matrix_count x) plan W))));
    easy || apply Hfits. }
  intros d _ Hgap W stages epsilon w2 ? ? ? Hsmall. apply (Hgap W); [easy..|]. intros moved ? t j _.
  eapply Rle_trans; [apply Hfits|]. eapply Rle_trans; [|exact Hsmall]. now apply (sm_moves _ _ _ _ _ _ epsilon).
Qed.

(** Theorem 4.4, in the counting form: for all weights of a TD network at once, and any norm s,
    L_0(pool) <= L_gamma(train) + gap. *)
Theorem counting_4_4 :
  forall x net plan pool, fits x net -> sizes_fit x pool -> 0 < margin x -> 0 < delta x ->
  with_confidence (delta x) (draws (train_size x) pool) (fun d =>
    forall weights s, length weights = parameter_count x -> 0 < s ->
    all_matrices (fun W => frobenius (max_dimension x) W <= s) (filled plan weights) ->
    let f := through net (TD x net (filled plan weights)) in
    loss 0 f pool <= loss (margin x) f (sample d) + CountingTD.gap x s).
Proof.
  intros x net plan pool Hfits Hsizes Hmargin Hdelta.
  destruct (four_theta_is_enough x pool 0 Hsizes) as [HT Hpositive].
  eapply confidence_weaken.
  - apply (by_counting x net plan pool _ (TD x net) _ (layers x + 1) Hfits Hmargin Hdelta
             (sizes_in_order _ _ Hsizes) HT Hpositive (proj1 (amplitudes_are_positive x net Hfits))); [lia|].
    intros. now apply translational_at_depth.
  - intros d _ H weights s. rewrite (proj1 (counting_gaps_are x pool s Hsizes)). apply H.
Qed.

(** Theorem 4.5, in the counting form: the same for an SM network. *)
Theorem counting_4_5 :
  forall x net plan pool, fits x net -> sizes_fit x pool -> 0 < margin x -> 0 < delta x ->
  with_confidence (delta x) (draws (train_size x) pool) (fun d =>
    forall weights s, length weights = parameter_count x -> 0 < s ->
    all_matrices (fun W => frobenius (max_dimension x) W <= s) (filled plan weights) ->
    let f := through net (SM x net (filled plan weights)) in
    loss 0 f pool <= loss (margin x) f (sample d) + CountingSM.gap x s).
Proof.
  intros x net plan pool Hfits Hsizes Hmargin Hdelta.
  destruct (four_theta_is_enough x pool 0 Hsizes) as [HT Hpositive].
  eapply confidence_weaken.
  - apply (by_counting x net plan pool _ (SM x net) _ (layers x + layers x + 1) Hfits Hmargin Hdelta
             (sizes_in_order _ _ Hsizes) HT Hpositive (proj2 (amplitudes_are_positive x net Hfits))); [lia|].
    intros. now apply semantic_at_depth.
  - intros d _ H weights s. rewrite (proj2 (counting_gaps_are x pool s Hsizes)). apply H.
Qed.

(** * Other limits *)

(** The witness: a limit E on the unseen errors is one on the gap. *)
Theorem witness_gap :
  forall x pool d f E, length pool = total_size x -> (0 < train_size x)%nat -> In d (draws (train_size x) pool) ->
  INR (count (loses 0 f) (unseen d)) <= E ->
  loss 0 f pool - loss (margin x) f (sample d)
  <= ByWitness.gap x (loss 0 f (sample d)) (loss (margin x) f (sample d)) E.
Proof. exact gap_from_unseen_errors. Qed.

(** The betting limit: a mean against which the stakes have made more than 1/delta is too low. *)
Theorem betting :
  forall (fact : Type) (value : fact -> R) pool n stakes level,
  (forall a, 0 <= value a) -> 0 < average value pool -> 0 < level -> stakes <> [] ->
  (forall c, In c stakes -> 0 <= c <= 1) ->
  with_confidence level (draws n pool) (fun d =>
    forall mu, 1 / level < wealth stakes value mu (sample d) -> mu <= average value pool).
Proof. exact (@betting_covers). Qed.
