(** From the limit on each source to the claims of a result: a union bound, and sums of counts. *)

From Coq Require Import Bool Lia Lra Qreals Wf_nat.
From Pacbound Require Import Sampling Stopping Checker Results.
From Pacbound Require Import SamplingProofs SumProofs HoldoutProofs CheckerProofs SequentialProofs WalkProofs.
Local Open Scope nat_scope.
Local Coercion N.to_nat : N >-> nat.

(** * Rules for confidence *)

Definition fails (P : Prop) : bool := if ClassicalDedekindReals.sig_not_dec P then false else true.

Lemma fails_iff P : fails P = true <-> ~ P.
Proof. unfold fails. now destruct ClassicalDedekindReals.sig_not_dec. Qed.

Lemma confidence_iff {X} delta (outcomes : list X) claim : with_confidence delta outcomes claim <->
  (INR (count (fun o => fails (claim o)) outcomes) <= delta * INR (length outcomes))%R.
Proof.
  split; intros H; [apply H; intros o _; apply fails_iff|]. intros failing Hfails.
  eapply Rle_trans; [apply le_INR, count_le|exact H]. intros. apply fails_iff. auto.
Qed.

Lemma confidence_lower {X} a b (outcomes : list X) claim :
  (a <= b)%R -> with_confidence a outcomes claim -> with_confidence b outcomes claim.
Proof. rewrite !confidence_iff. pose proof (pos_INR (length outcomes)). nra. Qed.

Lemma union_bound {X} a b (outcomes : list X) (P Q : X -> Prop) :
  with_confidence a outcomes P -> with_confidence b outcomes Q ->
    with_confidence (a + b) outcomes (fun o => P o /\ Q o).
Proof.
  rewrite !confidence_iff. intros HP HQ.
  eapply Rle_trans;
    [apply le_INR, (count_cover _ (fun o => fails (P o)) (fun o => fails (Q o)))|rewrite plus_INR; lra].
  intros o _. unfold fails. repeat destruct ClassicalDedekindReals.sig_not_dec; auto. tauto.
Qed.

Lemma confidence_of_view {X Y} delta (outcomes : list X) (view : X -> Y) values claim :
  is_uniform outcomes view values -> with_confidence delta values claim ->
  with_confidence delta outcomes (fun o => claim (view o)).
Proof.
  rewrite !confidence_iff. intros [Hsome Hsame] H. specialize (Hsame (fun y => fails (claim y))).
  apply (f_equal INR) in Hsame. rewrite !mult_INR in Hsame. pose proof (pos_INR (length outcomes)).
  apply (Rmult_le_reg_r (INR (length values))); [apply lt_0_INR; destruct values; [easy|simpl; lia]|nra].
Qed.

(** * All strata together *)

(** What holds with some confidence given each value of [kind] holds with it overall. *)
Lemma confidence_by_kind {X} delta (kind : X -> nat) outcomes claim :
  (forall o, In o outcomes -> with_confidence delta (filter (fun other => kind other =? kind o) outcomes) claim) ->
  with_confidence delta outcomes claim.
Proof.
  remember (length outcomes) as n eqn:Hn. revert outcomes Hn. induction n as [n IH] using lt_wf_ind.
  intros [|first rest] Hn H; [intros failing _; unfold count; simpl; lra|].
  set (outcomes := first :: rest) in *. set (is_alike o := kind o =? kind first).
  set (others := filter (fun o => negb (is_alike o)) outcomes).
  assert (Hsplit : forall p, count p outcomes = count p (filter is_alike outcomes) + count p others).
  { intros p. unfold others. generalize outcomes. intros l. induction l as [|o l IHl]; [easy|]. simpl.
    destruct (is_alike o); simpl; rewrite !count_cons; lia. }
  pose proof (Hsplit (fun _ => true)) as Hsizes. rewrite !count_all in Hsizes.
  assert (Hothers : with_confidence delta others claim).
  { apply (IH (length others)); [|easy|].
    - rewrite Hn, Hsizes. unfold is_alike. simpl. rewrite Nat.eqb_refl. simpl. lia.
    - intros o [Ho Hkind%negb_true_iff]%filter_In. replace (filter _ others) with
        (filter (fun other => kind other =? kind o) outcomes); [now apply H|].
      unfold others, is_alike in *. generalize outcomes. intros l. induction l as [|a l IHl]; [easy|]. simpl.
      apply Nat.eqb_neq in Hkind. rewrite IHl.
      destruct (Nat.eqb_spec (kind a) (kind first)); simpl; destruct (Nat.eqb_spec (kind a) (kind o)); easy || lia. }
  specialize (H first (or_introl eq_refl)). fold is_alike in H. rewrite confidence_iff in *.
  rewrite Hsplit, Hsizes, !plus_INR. lra.
Qed.

Lemma one_look_covers delta n (pool : list bool) : (0 <= delta)%R -> map (fun d => [d]) (draws n pool) <> [] ->
  with_confidence delta (map (fun d => [d]) (draws n pool)) (fun seen => forall d most, In d seen ->
    holdout_limit (length (sample d)) (marked (sample d)) (length pool - length (sample d)) delta most ->
    marked (unseen d) <= most).
Proof.
  intros Hdelta Hsome. assert (Hn : n <= length pool).
  { destruct (draws n pool) as [|d] eqn:E; [easy|]. rewrite <- (unseen_size pool n d); [lia|rewrite E; now left]. }
  intros failing Hfails. rewrite count_map, size_of_map.
  apply (holdout_covers (fun mark => mark) pool n (length pool - n)); [lia|easy|]. intros d Hd Hfailing H.
  apply (Hfails [d]); [now apply (in_map (fun d => [d]))|easy|]. intros ? most [<-|[]].
  destruct (draw_splits _ _ _ Hd) as [-> _]. apply H.
Qed.

Lemma rule_covers {X} plan pool (outcomes : list X) seen :
  Qle_bool 0 (level plan) = true -> length pool = size plan -> is_drawn plan pool outcomes seen ->
  with_confidence (Q2R (level plan)) outcomes (fun o => rule_holds plan (seen o)).
Proof.
  intros Hlevel%at_most_in_R Hsize. rewrite Q2R_0 in Hlevel. unfold is_drawn, rule_holds, is_limit.
  rewrite <- Hsize. destruct (how plan).
  - intros [sample_size H]. apply (confidence_by_kind _ sample_size). intros o Huniform%H.
    exact (confidence_of_view _ _ _ _ _ Huniform (one_look_covers _ _ pool Hlevel (proj1 Huniform))).
  - intros H. exact (confidence_of_view _ _ _ _ _ H (sequential_covers (fun mark => mark) pool _ Hlevel)).
  - intros H. exact (confidence_of_view _ _ _ _ _ H (any_size_covers (fun mark => mark) pool _ Hlevel)).
Qed.

Lemma surely {X} (outcomes : list X) (claim : X -> Prop) : (forall o, claim o) -> with_confidence 0 outcomes claim.
Proof.
  intros H. apply confidence_iff. rewrite count_none; [simpl; lra|].
  intros o _. apply not_true_iff_false. rewrite fails_iff. auto.
Qed.

Lemma in_every_try {X} level (outcomes : list X) (claim : nat -> X -> Prop) tries :
  (forall t, t < tries -> with_confidence level outcomes (claim t)) ->
  with_confidence (INR tries * level) outcomes (fun o => forall t, t < tries -> claim t o).
Proof.
  induction tries as [|tries IH]; intros H; [rewrite Rmult_0_l; now apply surely|].
  rewrite S_INR, Rmult_plus_distr_r, Rmult_1_l. eapply confidence_weaken; [apply union_bound;
    [apply IH|apply (H tries)]; auto|].
  intros o _ [Hearlier Hlast] t Ht. destruct (Nat.eq_dec t tries) as [->|]; [easy|apply Hearlier; lia].
Qed.

Definition total_level : list Q -> Q := fold_right (fun level rest => Qred (level + rest)) 0%Q.

Lemma rules_cover {X} (outcomes : list X) designs : forallb (Qle_bool 0) (map level designs) = true ->
  forall seen, are_drawn designs outcomes seen ->
  with_confidence (Q2R (total_level (map level designs))) outcomes (fun o => rules_hold designs (seen o)).
Proof.
  induction designs as [|plan designs IH]; intros Hfit seen Hdrawn; cbn [map total_level fold_right].
  - rewrite Q2R_0. apply surely. now intros o [|i].
  - apply andb_true_iff in Hfit as [Hfirst Hothers]. destruct (Hdrawn 0 plan eq_refl) as (pool & Hsize & Huniform).
    rewrite (Qeq_eqR _ _ (Qred_correct _)), Q2R_plus. eapply confidence_weaken.
    + apply union_bound;
        [exact (rule_covers plan pool _ _ Hfirst Hsize Huniform)|].
      apply (IH Hothers (fun o i => seen o (S i))). intros i. apply (Hdrawn (S i)).
    + intros o _ [Hown Hrest] [|i] other; [now intros [= <-]|apply Hrest].
Qed.

(** * The range of the marked triples in a set *)

Record range := { total : N; fewest : N; most : N }.

Definition is_within (r : range) (marks : list bool) : Prop :=
  length marks = total r /\ fewest r <= marked marks <= most r.

(** Where a set's description cannot be met, there is no range. So no claim holds for want of a set. *)
Fixpoint range_of (sources : list range) (set : triples) : option range :=
  match set with
  | Unlabelled source => nth_error sources source
  | Unknown n => Some {| total := n; fewest := 0; most := n |}
  | Unmarked n => Some {| total := n; fewest := 0; most := 0 |}
  | Both some others =>
      match range_of sources some, range_of sources others with
      | Some a, Some b =>
          Some {| total := total a + total b; fewest := fewest a + fewest b; most := most a + most b |}
      | _, _ => None
      end
  | Part n known whole =>
      match range_of sources whole with
      | Some a => if (n + known <=? total a)%N
                  then Some {| total := n; fewest := 0; most := N.min n (most a - known) |} else None
      | None => None
      end
  | Differing D ties first =>
      match range_of sources first with
      | Some a => if ((ties <=? D) && (D <=? total a))%N
                  then Some {| total := total a; fewest := N.max ties (D - most a);
                               most := N.min (total a) (most a + D) |}
                  else None
      | None => None
      end
  end.

Lemma marked_permuted a b : Permutation a b -> marked a = marked b.
Proof. unfold marked. induction 1; rewrite ?count_cons; lia. Qed.

Lemma range_is_sound sources (unlabelled : nat -> list bool -> Prop) :
  (forall i r marks, nth_error sources i = Some r -> unlabelled i marks -> is_within r marks) ->
  forall set r marks, range_of sources set = Some r -> are unlabelled set marks -> is_within r marks.
Proof.
  intros Hsources. induction set as [i|n|n|some IHsome others IHothers|n known whole IH|D ties first IH];
    intros r marks; pose proof (count_le_length (fun mark => mark) marks) as Hlength; fold marked in Hlength; simpl.
  - apply Hsources.
  - intros [= <-]. unfold is_within. simpl. lia.
  - intros [= <-]. unfold is_within. simpl. lia.
  - destruct (range_of sources some), (range_of sources others); try easy.
    intros [= <-] (a & b & ?%(IHsome _ _ eq_refl) & ?%(IHothers _ _ eq_refl) & ->).
    unfold is_within, marked in *. rewrite count_app, size_of_app. simpl. lia.
  - destruct (range_of sources whole); [destruct (_ <=? _)%N|]; try easy.
    intros [= <-] (all & left_out & ?%(IH _ _ eq_refl) & Hsame%marked_permuted & ? & ?).
    unfold is_within, marked in *. rewrite count_app in Hsame. simpl. lia.
  - destruct (range_of sources first); [destruct (_ && _)|]; try easy.
    intros [= <-] (rows & Hfirst%(IH _ _ eq_refl) & -> & ? & ?).
    pose proof (errors_by_disagreement truth first_answer second_answer rows) as Hsums.
    unfold is_within, marked in *. rewrite count_map, size_of_map in *. simpl in *. lia.
Qed.

(** The claim says something true of every count in its range. *)
Definition follows (sources : list range) (c : claim) : Prop :=
  match range_of sources (about c) with
  | Some r => forall count, (IZR (Z.of_N (fewest r)) <= count <= IZR (Z.of_N (most r)))%R ->
                            says c (IZR (Z.of_N (total r))) count
  | None => False
  end.

Lemma claims_hold sources (unlabelled : nat -> list bool -> Prop) claims :
  (forall i r marks, nth_error sources i = Some r -> unlabelled i marks -> is_within r marks) ->
  Forall (follows sources) claims -> Forall (holds unlabelled) claims.
Proof.
  intros Hsources. apply Forall_impl. unfold follows. intros c H marks Hmarks.
  destruct (range_of sources (about c)) as [r|] eqn:Hr; [|easy].
  destruct (range_is_sound _ _ Hsources _ _ _ Hr Hmarks) as [-> ?].
  rewrite !INR_IZR_INZ, N_nat_Z. apply H. split; apply IZR_le; lia.
Qed.

(** * Results from strata *)

(** [limit] is the number that the result took from this stratum, which is tested here. *)
Definition check_stratum (scale : positive) (given : stratum * N) : bool :=
  let (s, limit) := given in
  let decide test parts :=
    match level (fixed s) with
    | Z.pos p # q => test scale (checked s) (errors s) (size (fixed s) - checked s)%N p (q * parts)%positive limit
    | _ => false
    end in
  ((sure s <=? errors s) && (errors s <=? checked s) && (checked s <=? size (fixed s)))%N &&
  match how (fixed s) with
  | Once => decide check_holdout 1%positive
  | AtWill => decide check_sequential 1%positive
  | AnySize => decide check_holdout (N.succ_pos (checked s))
  end.

(** A sequential limit is on all marked triples, so an unsure one that is not marked may be among the unseen. *)
Definition range_of_stratum (given : stratum * N) : range :=
  let (s, limit) := given in
  {| total := size (fixed s) - checked s; fewest := 0;
     most := match how (fixed s) with AtWill => limit + (errors s - sure s) | _ => limit end |}.

Lemma stratum_is_within scale s limit seen d : check_stratum scale (s, limit) = true ->
  rule_holds (fixed s) seen -> In d seen -> length (sample d) = checked s ->
  sure s <= marked (sample d) <= errors s -> marked (unseen d) <= most (range_of_stratum (s, limit)).
Proof.
  unfold check_stratum, rule_holds, is_limit. rewrite !andb_true_iff, !N.leb_le.
  cbn [range_of_stratum most].
  intros [Hsizes Hcheck] Hrule Hd Hchecked Herrors. specialize (fun most => Hrule d most Hd).
  rewrite Hchecked, <- N2Nat.inj_sub in Hrule.
  destruct (how (fixed s)), (level (fixed s)) as [[|p|] q]; try easy; rewrite ?Pos.mul_1_r in Hcheck.
  - apply Hrule, (holdout_limit_with_fewer_errors _ _ _ _ _ (errors s));
    [lia|now apply (check_holdout_certifies scale)].
  - transitivity (limit + (errors s - marked (sample d))); [|lia].
    apply Hrule, sequential_limit_with_fewer_errors; [left; now apply Rdiv_lt_0_compat; apply IZR_lt|lia|].
    replace (_ + _) with (N.to_nat (errors s)) by lia. now apply (check_sequential_certifies scale).
  - apply Hrule, (holdout_limit_with_fewer_errors _ _ _ _ _ (errors s)); [lia|].
    replace (_ / _)%R with (IZR (Z.pos p) / IZR (Z.pos (q * N.succ_pos (checked s))))%R;
      [now apply (check_holdout_certifies scale)|].
    rewrite Pos2Z.inj_mul, mult_IZR, INR_IZR_INZ. unfold Q2R, Rdiv. rewrite Rinv_mult, <- Rmult_assoc.
    do 3 f_equal. pose proof (N.succ_pos_spec (checked s)). lia.
Qed.

Definition check_strata (scale : positive) (delta : Q) (tries : N) (strata : list stratum)
                        (limits : list N) : bool :=
  let levels := map level (map fixed strata) in
  (0 <? tries)%N && forallb (Qle_bool 0) levels && Qle_bool (inject_Z (Z.of_N tries) * total_level levels) delta
  && forallb (check_stratum scale) (combine strata limits).

Lemma nth_of_combine {A B} (a : list A) : forall (b : list B) i x y,
  nth_error (combine a b) i = Some (x, y) -> nth_error a i = Some x.
Proof. induction a; intros [|] [|i] x y; simpl; try easy; [now intros [= <-]|eauto]. Qed.

Lemma strata_certify scale limits delta tries strata claims : check_strata scale delta tries strata limits = true ->
  Forall (follows (map range_of_stratum (combine strata limits))) claims -> certified delta tries strata claims.
Proof.
  unfold check_strata. rewrite !andb_true_iff, N.ltb_lt, (forallb_forall (check_stratum _)).
  intros [[[Htries Hfit] Hlevels%at_most_in_R] Hchecks] Hclaims. split; [lia|split].
  - intros outcome outcomes designs_in seen_in Hdrawn. apply (confidence_lower _ _ _ _ Hlevels). rewrite Q2R_mult.
    replace (Q2R (inject_Z _)) with (INR tries) by (rewrite INR_IZR_INZ, N_nat_Z; unfold Q2R; simpl; lra).
    apply in_every_try. intros t [Hsame ?]%Hdrawn. rewrite <- Hsame in *. now apply rules_cover.
  - intros seen Hrules. revert Hclaims. apply claims_hold. intros i r marks. rewrite nth_error_map.
    destruct (nth_error (combine _ _) i) as [[s limit]|] eqn:Hi; [|easy]. intros [= <-].
    pose proof (Hchecks _ (nth_error_In _ _ Hi)) as Hcheck. apply nth_of_combine in Hi.
    intros (same & d & Hsame & Hd & Hchecked & Herrors & -> & Hsize). replace same with s in * by congruence.
    split; [simpl; lia|split; [simpl; lia|]].
    apply (stratum_is_within scale s limit (seen i)); auto using map_nth_error.
Qed.

(** * Results from a walk *)

Definition check_stated_walk (delta : Q) (w : walk) (limit : N) : bool :=
  Qle_bool (risk w) delta && check_walk (growth w) (risk w) (lowest_rate w) (error_rates w) limit.

Lemma walk_certifies limit delta w claims : check_stated_walk delta w limit = true ->
  Forall (follows [{| total := passed_over w; fewest := 0; most := limit |}]) claims ->
  certified_by_walk delta w claims.
Proof.
  intros [Hrisk%at_most_in_R (Hbet & Hpositive & Hlimit)%check_walk_certifies]%andb_true_iff Hclaims. split.
  - intros. now apply (confidence_lower _ _ _ _ Hrisk), walk_covers.
  - intros walked Hholds. revert Hclaims. apply claims_hold.
    intros i r marks Hr (-> & Hrates & [doubtful Hfound] & -> & Hsize). injection Hr as <-.
    split; [easy|split; [simpl; lia|]]. eapply Nat.le_trans; [|exact (Hlimit _ _ Hrates Hfound Hholds)].
    unfold marked, missed. rewrite count_map. clear. induction walked as [|s rest IH]; [easy|].
    rewrite count_cons. simpl. destruct (is_chosen s); simpl; rewrite ?count_cons, ?andb_true_r; lia.
Qed.
