(** How many draws there are, and how their errors are distributed. *)

From Coq Require Import Lia Lra.
From Pacbound Require Import Sampling.

(** The standard library has these three, but under names that change between its versions. *)
Lemma size_of_app {A} (l l' : list A) : length (l ++ l') = length l + length l'.
Proof. induction l; simpl; auto. Qed.

Lemma size_of_map {A B} (f : A -> B) l : length (map f l) = length l.
Proof. induction l; simpl; auto. Qed.

Lemma size_of_seq n : forall start, length (seq start n) = n.
Proof. induction n; simpl; auto. Qed.

Section Counting.
  Context {A : Type}.
  Implicit Types (p q : A -> bool) (l : list A).

  Lemma count_cons p x l : count p (x :: l) = (if p x then 1 else 0) + count p l.
  Proof. unfold count; simpl; now destruct (p x). Qed.

  Lemma count_app p l l' : count p (l ++ l') = count p l + count p l'.
  Proof. unfold count; now rewrite filter_app, size_of_app. Qed.

  Lemma count_map {B} p (f : B -> A) (l : list B) : count p (map f l) = count (fun x => p (f x)) l.
  Proof. induction l as [|x l IH]; [easy|]. unfold count in *; simpl. destruct (p (f x)); simpl; lia. Qed.

  Lemma count_cover p q q' l :
    (forall x, In x l -> p x = true -> q x = true \/ q' x = true) ->
    count p l <= count q l + count q' l.
  Proof.
    induction l as [|x l IH]; intros H; [easy|]. rewrite !count_cons.
    specialize (IH (fun y Hy => H y (or_intror Hy))). specialize (H x (or_introl eq_refl)).
    destruct (p x), (q x), (q' x); lia.
  Qed.

  Lemma count_none p l : (forall x, In x l -> p x = false) -> count p l = 0.
  Proof.
    induction l as [|x l IH]; intros H; [easy|]. rewrite count_cons, H, IH; auto with datatypes.
  Qed.

  Lemma count_le p q l : (forall x, In x l -> p x = true -> q x = true) -> count p l <= count q l.
  Proof.
    intros H. rewrite (count_cover p q (fun _ => false)), (count_none (fun _ => false)); auto. lia.
  Qed.

  Lemma count_ext p q l : (forall x, In x l -> p x = q x) -> count p l = count q l.
  Proof. intros H. unfold count. now rewrite (filter_ext_in p q). Qed.

  Lemma count_all l : count (fun _ => true) l = length l.
  Proof. induction l as [|x l IH]; [easy|]. now rewrite count_cons, IH. Qed.

  Lemma count_le_length p l : count p l <= length l.
  Proof. rewrite <- count_all. now apply count_le. Qed.
End Counting.

Lemma choose_0 n : choose n 0 = 1.
Proof. now destruct n. Qed.

Lemma choose_beyond n : forall k, n < k -> choose n k = 0.
Proof. induction n as [|n IH]; intros [|k] H; simpl; try lia. rewrite !IH; lia. Qed.

Lemma choose_positive n k : k <= n -> (0 < INR (choose n k))%R.
Proof.
  intros H. apply lt_0_INR. revert k H. induction n as [|n IH]; intros [|k] H; simpl; try lia.
  specialize (IH k). lia.
Qed.

Lemma choose_next n : forall k, choose n (S k) * S k + choose n k * k = choose n k * n.
Proof.
  induction n as [|n IH]; intros [|k]; simpl; try lia.
  - specialize (IH 0). rewrite choose_0 in *. lia.
  - pose proof (IH k). pose proof (IH (S k)). nia.
Qed.

Lemma choose_absorbs n k : choose (S n) (S k) * S k = choose n k * S n.
Proof. pose proof (choose_next n k). simpl choose. lia. Qed.

Lemma choose_of_one_more n k : choose (S n) k * k + choose n k * S n = choose (S n) k * S n.
Proof. rewrite <- (choose_absorbs n k), Nat.add_comm. apply choose_next. Qed.

(** If a right triple turns wrong, just those samples drop out that hold it and [k] other wrong ones. *)
Lemma one_more_wrong wrong right n k : k <= n ->
  ways_up_to wrong (S right) (S n) k = ways_up_to (S wrong) right (S n) k + ways wrong right n k.
Proof.
  induction k as [|k IH]; intros Hk; cbn [ways_up_to]; [|rewrite IH by lia]; unfold ways.
  - rewrite !choose_0, !Nat.sub_0_r. simpl. lia.
  - rewrite !Nat.sub_succ. replace (n - k) with (S (n - S k)) by lia. simpl. lia.
Qed.

Section Draws.
  Context {A : Type}.
  Implicit Types pool : list A.

  Lemma draws_0 pool : draws 0 pool = [{| sample := []; unseen := pool |}].
  Proof. now destruct pool. Qed.

  Lemma number_of_draws pool : forall m, length (draws m pool) = choose (length pool) m.
  Proof.
    induction pool as [|x pool IH]; intros [|m]; try easy.
    simpl. now rewrite size_of_app, !size_of_map, !IH.
  Qed.

  Lemma draw_splits pool : forall m d, In d (draws m pool) ->
    length (sample d) = m /\ incl (sample d) pool /\
    forall p, count p (sample d) + count p (unseen d) = count p pool.
  Proof.
    induction pool as [|x pool IH]; intros [|m] d H; try easy;
      try (destruct H as [<-|[]]; now repeat split).
    simpl in H. rewrite in_app_iff, !in_map_iff in H.
    destruct H as [(e & <- & H)|(e & <- & H)]; destruct (IH _ _ H) as (Hsize & Hincl & Hcount);
      (split; [simpl; lia|split; [simpl; auto with datatypes|]]);
      intros p; simpl; rewrite !count_cons, <- Hcount; lia.
  Qed.

  Lemma unseen_size pool m d : In d (draws m pool) -> m + length (unseen d) = length pool.
  Proof.
    intros H. destruct (draw_splits _ _ _ H) as (<- & _ & Hcount). rewrite <- !count_all. apply Hcount.
  Qed.

  Variable wrong : A -> bool.
  Let errors (d : draw A) := count wrong (sample d).

  Lemma errors_le pool m d : In d (draws m pool) -> count wrong (sample d) <= m.
  Proof. intros H. destruct (draw_splits _ _ _ H) as (<- & _). apply count_le_length. Qed.

  Lemma no_draw_has_more pool m k : m < k -> count (fun d => errors d =? k) (draws m pool) = 0.
  Proof.
    intros H. apply count_none. intros d Hd. apply Nat.eqb_neq.
    apply errors_le in Hd. unfold errors. lia.
  Qed.

  (** The hypergeometric law. *)
  Lemma draws_with_errors pool : forall m k, k <= m ->
    count (fun d => errors d =? k) (draws m pool)
    = ways (count wrong pool) (length pool - count wrong pool) m k.
  Proof.
    unfold ways. induction pool as [|x pool IH]; intros [|m] k Hk;
      try (replace k with 0 by lia; now rewrite draws_0, !choose_0).
    { destruct k; reflexivity. }
    pose proof (count_le_length wrong pool) as Hwrong.
    cbn [draws length]. rewrite count_app, !count_map, count_cons.
    rewrite (IH (S m) k Hk : count (fun d => errors (leave x d) =? k) _ = _).
    rewrite (count_ext _ (fun d => (if wrong x then 1 else 0) + errors d =? k))
      by (intros; unfold errors; simpl; now rewrite count_cons).
    destruct (wrong x); cbn [Nat.add].
    - destruct k as [|k]; [rewrite count_none by easy; now rewrite !choose_0|].
      cbn [Nat.eqb]. rewrite IH by lia. simpl. lia.
    - rewrite (Nat.sub_succ_l (count wrong pool)) by easy.
      destruct (Nat.eq_dec k (S m)) as [->|Hless].
      + rewrite no_draw_has_more, Nat.sub_diag, !choose_0; lia.
      + rewrite IH, (Nat.sub_succ_l k) by lia. simpl. lia.
  Qed.

  Lemma draws_with_at_most pool m k : k <= m ->
    count (fun d => errors d <=? k) (draws m pool)
    = ways_up_to (count wrong pool) (length pool - count wrong pool) m k.
  Proof.
    induction k as [|k IH]; intros Hk; cbn [ways_up_to]; rewrite <- draws_with_errors by easy.
    - rewrite Nat.add_0_r. apply count_ext. intros d _. now destruct (errors d).
    - rewrite <- IH by lia. clear. induction (draws m pool) as [|d l IH]; [easy|].
      rewrite !count_cons, IH.
      destruct (Nat.leb_spec (errors d) (S k)), (Nat.eqb_spec (errors d) (S k)),
        (Nat.leb_spec (errors d) k); lia.
  Qed.
End Draws.

Lemma confidence_weaken {X} delta (outcomes : list X) (claim weaker : X -> Prop) :
  with_confidence delta outcomes claim ->
  (forall x, In x outcomes -> claim x -> weaker x) -> with_confidence delta outcomes weaker.
Proof. intros H Himplies failing Hfails. apply H. intros x Hx Hf Hc. now apply (Hfails x), Himplies. Qed.

(** The pool 0, 1, ..., whose first [wrong] triples are wrong, stands for any other. *)
Lemma count_first wrong size : count (fun i => i <? wrong) (seq 0 size) = Nat.min wrong size.
Proof.
  induction size as [|size IH]; [now rewrite Nat.min_0_r|].
  rewrite seq_S, count_app, count_cons, IH. cbn [Nat.add].
  change (count _ []) with 0. destruct (Nat.ltb_spec size wrong); lia.
Qed.

Lemma ways_up_to_counts wrong size n k : wrong <= size -> k <= n ->
  ways_up_to wrong (size - wrong) n k
  = count (fun d => count (fun i => i <? wrong) (sample d) <=? k) (draws n (seq 0 size)).
Proof. intros. now rewrite draws_with_at_most, count_first, size_of_seq, Nat.min_l. Qed.

Lemma more_wrong_is_rarer wrong more size n k : wrong <= more <= size -> k <= n ->
  ways_up_to more (size - more) n k <= ways_up_to wrong (size - wrong) n k.
Proof.
  intros. rewrite !ways_up_to_counts by lia. apply count_le. intros d _. rewrite !Nat.leb_le.
  apply Nat.le_trans, count_le. intros i _. rewrite !Nat.ltb_lt. lia.
Qed.

(** Vandermonde's identity. *)
Lemma all_ways wrong size n : wrong <= size -> ways_up_to wrong (size - wrong) n n = choose size n.
Proof.
  intros. rewrite ways_up_to_counts by easy. rewrite <- (size_of_seq size 0) at 2.
  rewrite <- number_of_draws, <- count_all. apply count_ext. intros d Hd.
  apply Nat.leb_le. eapply errors_le, Hd.
Qed.
