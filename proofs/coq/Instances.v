(** Each theorem applied to a case that meets all its hypotheses, so that none holds for lack of one. *)

From Coq Require Import Classical.
From Pacbound Require Import Certificates.
From Paper Require Import Theorems Vectors.

(** What holds with some confidence holds on some draw. *)
Lemma on_some_draw {A} level m (pool : list A) (claim goal : draw A -> Prop) :
  with_confidence level (draws m pool) claim -> level < 1 -> (m <= length pool)%nat ->
  (forall d, claim d -> goal d) -> exists d, In d (draws m pool) /\ goal d.
Proof.
  intros H Hlevel Hm%choose_positive Hgoal. apply NNPP. intros Hnone.
  specialize (H (fun _ => true) ltac:(intros d ? _ ?; eauto)). rewrite count_all, number_of_draws in H. nra.
Qed.

(** 60 of 100 triples are drawn. *)
Definition pool : list triple :=
  map (fun i => {| head := i mod 10; relation := 0; tail := i / 10; label := Nat.even i |}) (seq 0 100).

Definition x : stats := {|
  layers := 2; max_dimension := 2; matrix_count := 1; parameter_count := 2;
  train_size := 60; total_size := 100;
  diffusion_norms := 1; entity_norm := 1; relation_norm := 1;
  lipschitz_phi := 1; lipschitz_rho := 1; lipschitz_psi := 1; lipschitz_distance := 1;
  margin := 1 / 2; delta := 1 / 20 |}.

Definition relu (v : vector) : vector := fun i => Rmax 0 (v i).
Definition one_hot (k : nat) : vector := fun i => if Bool.eqb (Nat.even i) (Nat.even k) then 1 else 0.

(** Two layers of width 2 with a ReLU, where each entity takes the mean of two others. *)
Definition net : network := {|
  entities := [0; 1]%nat; relations := [O]; entity_features := one_hot; relation_features := one_hot;
  diffusion := fun _ _ _ _ => 1 / 2; phi := fun _ => relu; rho := fun _ v => v; psi := fun _ v => v;
  distance := euclidean 2; boundary := fun _ _ score => score |}.

(** Every matrix is [[a, b], [-b, a]], as in RotatE. *)
Definition plan : layout := fun _ _ _ i j => if i =? j then Plus 0 else if i <? j then Plus 1 else Minus 1.
Definition W : matrices := filled plan [1; 1].

Lemma sizes : sizes_fit x pool.
Proof. repeat split; simpl; lia. Qed.

Lemma net_fits : fits x net.
Proof.
  assert (Hidentity : is_activation 2 1 (fun v => v)) by (repeat split; intros; lra).
  assert (Hrow : forall k, norm 2 (one_hot k) <= 1).
  { intros k. apply norm_at_most; [lra|]. unfold dot, sum_below, one_hot. simpl. destruct (Nat.even k); lra. }
  split; simpl; auto using euclidean_is_distance; intros; try lra. split; simpl; try easy.
  - apply (elementwise_is_activation 2 1 (Rmax 0)); intros; unfold Rmax, Rabs;
      repeat destruct Rle_dec; repeat destruct Rcase_abs; lra.
  - intros _. rewrite Rabs_pos_eq; lra.
Qed.

Lemma W_has_norm_2 : all_matrices (fun matrix => frobenius 2 matrix <= 2) W.
Proof.
  intros place l r. rewrite <- (sqrt_square 2) by lra. apply sqrt_le_1_alt. unfold squares, sum_below, W, filled.
  simpl. lra.
Qed.

Lemma W_is_spectral : all_matrices (spectral_at_most 2 2) W.
Proof. intros place l r. apply frobenius_limits_spectral, W_has_norm_2. Qed.

(** Both weights grow by a quarter of [e]. *)
Definition moved (e : R) : matrices := filled plan [1 + e / 4; 1 + e / 4].

Lemma moved_is_near e : 0 <= e -> all_matrices (spectral_at_most 2 e) (changes W (moved e)).
Proof.
  intros He place l r. apply frobenius_limits_spectral. rewrite <- (sqrt_square e) at 2 by easy.
  apply sqrt_le_1_alt. unfold squares, sum_below, changes, change, W, moved, filled. simpl. nra.
Qed.

(** Two models, of which one always answers true and the other false. *)
Definition class : list bool := [true; false].
Definition always (answer : bool) : scores := fun _ j => if Bool.eqb j answer then 1 else 0.
Definition errs (answer : bool) : triple -> bool := loses 0 (always answer).
Definition even_odds (_ : bool) : R := 1 / 2.

Lemma even_odds_fit : is_prior class even_odds /\ is_distribution class even_odds.
Proof. unfold even_odds. repeat split; intros; simpl; lra. Qed.

Lemma theta_is_positive : 0 < CountingTD.theta x 1.
Proof. exact (proj2 (Bindings.theta_is_enough x pool 1 sizes)). Qed.

Lemma epsilons_are_positive : 0 <= ExplicitTD.epsilon x 2 /\ 0 <= ExplicitSM.epsilon x 2.
Proof. split; left; apply (Explicit.epsilons_are_positive x net 2 net_fits); simpl; lra. Qed.

Local Hint Resolve sizes net_fits W_is_spectral W_has_norm_2 moved_is_near theta_is_positive theta_dominates : case.
Local Hint Extern 1 => apply even_odds_fit || apply epsilons_are_positive || reflexivity : case.
Local Hint Extern 2 => simpl; lia || lra : case.

Example norms_case t j : Rabs (TD x net W t j) <= ExplicitTD.amplitude x 2 * Rpower 2 (ExplicitTD.degree x 2).
Proof. now destruct (norms x net W 2 net_fits Rlt_0_2 W_is_spectral O t j). Qed.

Example perturbation_td_case t j :
  Rabs (TD x net (moved (ExplicitTD.epsilon x 2)) t j - TD x net W t j) <= ExplicitTD.movement x 2.
Proof. apply perturbation_td; auto with case. Qed.

Example perturbation_sm_case t j :
  Rabs (SM x net (moved (ExplicitSM.epsilon x 2)) t j - SM x net W t j) <= ExplicitSM.movement x 2.
Proof. apply perturbation_sm; auto with case. Qed.

Example pinsker_case : 2 * (1 / 2 - 0) ^ 2 <= kl 0 (1 / 2).
Proof. apply pinsker; lra. Qed.

Example theta_dominates_case : is_normaliser 60 pool (CountingTD.theta x 1).
Proof. exact (theta_dominates x pool 1 sizes). Qed.

Example pac_bayes_case : exists d, In d (draws 60 pool) /\
  let error triples := mean class even_odds (fun w => share (errs w) triples) in
  divergence (INR 60) (INR 40) (error (sample d)) (error (unseen d))
  <= KL class even_odds even_odds + ln (CountingTD.theta x 1 / (1 / 20)).
Proof.
  eapply on_some_draw; [apply (pac_bayes _ class errs even_odds 60 pool (CountingTD.theta x 1) (1 / 20))|..];
    auto using theta_dominates_case with case.
Qed.

Example drawn_network_case :
  let failing d w := if Rgt_dec (Divergence.value x (share (errs w) (sample d)) (share (errs w) (unseen d)))
                                (Budget.value x (ln (even_odds w / even_odds w)) (CountingTD.theta x 1) (INR 1))
                     then true else false in
  sum (fun d => chance class even_odds (failing d)) (draws (train_size x) pool)
  <= delta x * INR (length (draws (train_size x) pool)).
Proof.
  apply (drawn_network _ class errs x pool (CountingTD.theta x 1) [even_odds] (fun _ => even_odds)
    (fun _ => even_odds));
    auto with case datatypes.
  intros d w. now destruct Rgt_dec.
Qed.

Example theorem_4_3_case : exists d, In d (draws (train_size x) pool) /\
  loss 0 (always true) pool <= loss (margin x) (always true)
    (sample d) + ByMargin.gap x (KL class even_odds even_odds).
Proof.
  eapply on_some_draw; [apply (theorem_4_3 _ class always even_odds x)|..]; auto with case.
  intros d H. apply (H _ _ (fun answer => answer)); [auto with case|unfold chance, mean, even_odds; simpl;
    lra|].
  intros w -> t j _. rewrite Rminus_diag_eq, Rabs_R0 by reflexivity. unfold ByMargin.tolerance. simpl. lra.
Qed.

(** The same matrix stands in every slot. *)
Definition everywhere : arrangement := fun _ _ _ => Plus 0.
Definition one_matrix : nat -> matrix := fun _ => W Own O O.

Example explicit_4_4_case : exists d, In d (draws (train_size x) pool) /\
  loss 0 (TD x net W) pool <= loss (margin x) (TD x net W) (sample d) + ExplicitTD.gap x 2.
Proof.
  eapply on_some_draw; [apply (explicit_4_4 x net everywhere)|..]; auto with case.
  intros d H. apply (H one_matrix 2); [lra|]. intros. exact (W_has_norm_2 Own O O).
Qed.

Example explicit_4_5_case : exists d, In d (draws (train_size x) pool) /\
  loss 0 (SM x net W) pool <= loss (margin x) (SM x net W) (sample d) + ExplicitSM.gap x 2.
Proof.
  eapply on_some_draw; [apply (explicit_4_5 x net everywhere)|..]; auto with case.
  intros d H. apply (H one_matrix 2); [lra|]. intros. exact (W_has_norm_2 Own O O).
Qed.

(** The rows grow from layer to layer, and the two layers state different values of C_phi. *)
Definition tiny : R := 1 / 10 ^ 6.
Definition stages (l : nat) : stage := {|
  slot_norm := fun _ => 2; slot_shift := fun _ => tiny; longest_entity := 6 ^ l; longest_relation := 2 ^ l;
  own_lipschitz_phi := match l with O => 1 | _ => 3 / 2 end; joint_diffusion := 1 |}.

Lemma rows_are_short l v : (l <= 2)%nat ->
  norm 2 (entity_row 2 net W l v) <= 6 ^ l /\ norm 2 (relation_row 2 net W l v) <= 2 ^ l.
Proof.
  intros Hl. destruct (Perturbation.rows_at_depth x net net_fits W W 2 0) with (l := l) as [Hh Hr];
    auto using (Bindings.nothing_changes x) with case.
  split; (eapply Rle_trans; [apply Hh || apply Hr|]); destruct l as [|[|[|]]]; simpl; lia || lra.
Qed.

Lemma stages_are_measured slots : is_measured x stages net everywhere one_matrix tiny slots.
Proof.
  assert (Hslot : forall k place l, slot_is_measured x everywhere one_matrix tiny (stages k) place l).
  { repeat split; [simpl; lra|exact (W_is_spectral place l)|now left]. }
  split; [exact rows_are_short| |easy]. intros l Hl. split; [|easy].
  destruct (layers_fit _ _ net_fits l Hl) as [(_ & Hzero & Hslope) ? ? ?]. split; try easy.
  split; [destruct l; simpl; lra|split; [easy|]]. intros u v. specialize (Hslope u v).
  pose proof (norm_nonneg 2 (sub u v)). destruct l; simpl in *; lra.
Qed.

Lemma W_has_squares_4 : sum_below 1 (fun k => squares 2 (one_matrix k)) <= 4.
Proof. unfold squares, sum_below, one_matrix, W, filled. simpl. lra. Qed.

Example layerwise_4_4_case : exists d, In d (draws (train_size x) pool) /\
  loss 0 (TD x net W) pool <= loss (margin x) (TD x net W) (sample d) + ByLayers.gap x tiny 4.
Proof.
  eapply on_some_draw; [apply (layerwise_4_4 x net everywhere)|..]; auto with case.
  intros d H. apply (H one_matrix stages tiny 4); [|exact W_has_squares_4|apply stages_are_measured|];
    cbv [score_movement movements layers x fst snd Rules.td Rules.entities Rules.relations Rules.tolerance];
    simpl; unfold tiny; lra.
Qed.

Example layerwise_4_5_case : exists d, In d (draws (train_size x) pool) /\
  loss 0 (SM x net W) pool <= loss (margin x) (SM x net W) (sample d) + ByLayers.gap x tiny 4.
Proof.
  eapply on_some_draw; [apply (layerwise_4_5 x net everywhere)|..]; auto with case.
  intros d H. apply (H one_matrix stages tiny 4); [|exact W_has_squares_4|apply stages_are_measured|];
    cbv [score_movement movements layers x fst snd Rules.sm Rules.entities Rules.relations Rules.tolerance];
    simpl; unfold tiny; lra.
Qed.

Example counting_4_4_case : exists d, In d (draws (train_size x) pool) /\
  loss 0 (TD x net W) pool <= loss (margin x) (TD x net W) (sample d) + CountingTD.gap x 2.
Proof.
  eapply on_some_draw; [apply (counting_4_4 x net plan)|..]; auto with case.
  intros d H. apply (H [1; 1] 2); auto with case.
Qed.

Example counting_4_5_case : exists d, In d (draws (train_size x) pool) /\
  loss 0 (SM x net W) pool <= loss (margin x) (SM x net W) (sample d) + CountingSM.gap x 2.
Proof.
  eapply on_some_draw; [apply (counting_4_5 x net plan)|..]; auto with case.
  intros d H. apply (H [1; 1] 2); auto with case.
Qed.

Example witness_gap_case f d : In d (draws (train_size x) pool) ->
  loss 0 f pool - loss (margin x) f (sample d)
  <= ByWitness.gap x (loss 0 f (sample d)) (loss (margin x) f (sample d)) (INR (length (unseen d))).
Proof. intros Hd. apply witness_gap; [reflexivity|simpl; lia|exact Hd|apply le_INR, count_le_length]. Qed.

Example betting_case : exists d, In d (draws 2 [1; 0; 1]) /\
  forall mu, 1 / (1 / 20) < wealth [1 / 2] Rabs mu (sample d) -> mu <= average Rabs [1; 0; 1].
Proof.
  eapply on_some_draw; [apply (betting _ Rabs _ _ [1 / 2] (1 / 20))|..]; auto using Rabs_pos with case; [|easy].
  unfold average. simpl. rewrite Rabs_R0, Rabs_R1. lra.
Qed.

(** A model that is always right errs on none of 60, and so on at most 3 of the other 40. *)
Lemma at_most_three : holdout_limit 60 0 40 (1 / 20) 3.
Proof. apply (CheckerProofs.check_holdout_certifies (2 ^ 64) 60 0 40 1 20 3). vm_compute. reflexivity. Qed.

Example holdout_case : exists d, In d (draws 60 pool) /\ (count (fun _ => false) (unseen d) <= 3)%nat.
Proof.
  eapply on_some_draw; [apply (holdout _ (fun _ => false) pool 60 40 (1 / 20))|..]; auto with case.
  intros d H. apply H. rewrite count_none by reflexivity. exact at_most_three.
Qed.

(** With that model as the witness, one that always answers true errs at most 3 more times than they differ. *)
Example witness_case : exists d, In d (draws 60 pool) /\
  let differences answers := count (fun t => differs (Some true) (answers t)) (unseen d) in
  (Nat.max (count (fun _ => false) (unseen d)) (differences label - 3) <= differences label
    <= 3 + differences label)%nat.
Proof.
  eapply on_some_draw; [apply (witness _ label label pool 60 40 (1 / 20))|lra|simpl; lia|]; [reflexivity|lra|].
  intros d H. apply (H (fun _ => Some true)).
  rewrite count_none by auto using Bool.xorb_nilpotent. exact at_most_three.
Qed.

(** A fair coin doubles the wealth or takes it all. In three tosses it reaches 4 with a chance of 1/4. *)
Example ville_case :
  with_confidence (1 / 4) (histories (fun w => [2 * w; 0]) 3 1) (Forall (fun w => 1 / 4 * Rabs w < 1)).
Proof.
  apply (ville _ _ (fun _ _ => True) (fun _ => 2%nat) Rabs); auto using Rabs_pos; rewrite ?Rabs_R1; try lra.
  intros _ w _. repeat split; auto. simpl. split_Rabs; lra.
Qed.

(** After 43 labels without an error, at most 495 of 4,957 others are wrong. *)
Example sequential_case :
  with_confidence (1 / 20) (orders (repeat true 5)) (fun order => forall d most, In d order ->
    sequential_limit (length (sample d)) (marked (sample d)) (5 - length (sample d)) (1 / 20) most ->
    (marked (unseen d) <= most)%nat)
  /\ sequential_limit 43 0 (N.to_nat 4957) (1 / 20) 495.
Proof.
  split; [apply (sequential _ (fun mark => mark) (repeat true 5)); lra|].
  apply (SequentialProofs.check_sequential_certifies (2 ^ 64) 43 0 4957 1 20 495). vm_compute. reflexivity.
Qed.

Example any_size_case :
  with_confidence (1 / 20) (orders (repeat true 5)) (fun order => forall d most, In d order ->
    let n := length (sample d) in
    holdout_limit n (marked (sample d)) (5 - n) (1 / 20 / INR (S n)) most -> (marked (unseen d) <= most)%nat).
Proof. apply (any_size _ (fun mark => mark) (repeat true 5)). lra. Qed.

(** Every triple is false, and the rate rises once one has been found. *)
Example walk_down_a_list_case :
  let plan walked := (if found walked then 1 / 2 else 3 / 4, true) in
  with_confidence (1 / 20) (walks 4 plan 10) (Forall (walk_limit_holds (ln (3 / 2)) (1 / 20)))
  /\ is_allowed (ln (3 / 2)) (1 / 2).
Proof.
  split; [apply walk_down_a_list; [rewrite <- ln_1; apply ln_increasing|]; lra|].
  unfold is_allowed. rewrite exp_ln; lra.
Qed.

(** An experiment that draws one stratum by its design exists, and 45 errors among 2,086 triples limit
    those among 2,626 others to 77. *)
Example result_of_strata_case :
  let plan := {| size := 4712; how := Once; level := 1 # 20 |} in
  (forall marks, length marks = N.to_nat 4712 ->
     are_drawn [plan] (map (fun d => [d]) (draws (N.to_nat 2086) marks)) (fun seen _ => seen)) /\
  certified (1 # 20) 1 [{| fixed := plan; checked := 2086; errors := 45; sure := 0 |}]
    [{| about := Unlabelled 0; says := fun size wrong => wrong <= 77 /\ wrong / size <= 3 / 100 |}].
Proof.
  intros plan. split; [|by_strata (2 ^ 64)%positive [77%N]].
  intros marks Hsize [|[|]] ? [= <-]. exists marks. split; [easy|]. exists (fun _ => N.to_nat 2086).
  generalize (N.to_nat 2086). intros n o Ho. cbv zeta. rewrite Nat.eqb_refl.
  assert (Hall : forall l : list (list (draw bool)), filter (fun _ => true) l = l) by (induction l; simpl; congruence).
  rewrite Hall. split; [intros Hnone; now rewrite Hnone in Ho|easy].
Qed.

Example result_of_walk_case :
  certified_by_walk (1 # 20)
    {| growth := 11 # 10; risk := 1 # 20; lowest_rate := 1 # 5; error_rates := [1 # 5; 1 # 2]; passed_over := 500 |}
    [{| about := Both (Unlabelled 0) (Unmarked 120); says := fun size wrong => wrong / size <= 10 / 100 |}].
Proof. by_walk 38%N. Qed.
