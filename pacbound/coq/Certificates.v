(** The theorems on which a certificate rests. Sampling.v, Stopping.v and Results.v define their terms. *)

From Coq Require Export Lia Lra.
From Pacbound Require Export Sampling Stopping Results.
From Pacbound Require Import SamplingProofs HoldoutProofs VilleProofs SequentialProofs WalkProofs ResultProofs.
Local Open Scope nat_scope.

(** A model that is fixed before the draw errs on no more unseen triples than the holdout limit. *)
Theorem holdout :
  forall (triple : Type) (is_wrong : triple -> bool) (pool : list triple) (n u : nat) (delta : R),
  length pool = n + u -> (0 <= delta)%R ->
  with_confidence delta (draws n pool) (fun d =>
    forall most, holdout_limit n (count is_wrong (sample d)) u delta most ->
    count is_wrong (unseen d) <= most).
Proof. exact (@holdout_covers). Qed.

(** Carry-over and the witness: one fixed model's limit U gives, for every model at once, from
    max(ties, D - U) to U + D unseen errors, where the two disagree on D. *)
Theorem witness :
  forall (triple : Type) (label first : triple -> bool) (pool : list triple) (n u : nat) (delta : R),
  length pool = n + u -> (0 <= delta)%R ->
  with_confidence delta (draws n pool) (fun d =>
    forall (model : triple -> answer) (U : nat),
    holdout_limit n (count (fun t => xorb (first t) (label t)) (sample d)) u delta U ->
    let D := count (fun t => differs (model t) (first t)) (unseen d) in
    let ties := count (fun t => is_tie (model t)) (unseen d) in
    Nat.max ties (D - U) <= count (fun t => differs (model t) (label t)) (unseen d) <= U + D).
Proof.
  intros triple label first pool n u delta Hsize Hdelta.
  eapply confidence_weaken; [exact (holdout _ (fun t => xorb (first t) (label t)) _ _ _ _ Hsize Hdelta)|].
  intros d _ Hcovered model U Hlimit%Hcovered.
  pose proof (errors_by_disagreement label first model (unseen d)) as H. cbv zeta in *. lia.
Qed.

(** Ville's inequality: a wealth that starts at 1 or less, is never negative, and is not expected to
    grow at any step ever reaches 1/delta with probability at most delta. *)
Theorem ville :
  forall (state : Type) (next : state -> list state) (is_possible : nat -> state -> Prop)
         width wealth delta steps start,
  (0 <= delta)%R -> (forall s, 0 <= wealth s)%R -> (wealth start <= 1)%R -> is_possible steps start ->
  (forall left s, is_possible (S left) s ->
     length (next s) = width left /\ Forall (is_possible left) (next s) /\
     (sum wealth (next s) <= INR (width left) * wealth s)%R) ->
  with_confidence delta (histories next steps start) (Forall (fun s => delta * wealth s < 1)%R).
Proof.
  intros. eapply confidence_weaken; [now apply (ville_inequality next is_possible width wealth)|].
  intros history _ Hlow. apply Forall_forall. apply Hlow.
Qed.

(** If a pool is labelled in a random order, the sequential limit holds after every label at once. *)
Theorem sequential :
  forall (triple : Type) (is_wrong : triple -> bool) (pool : list triple) (delta : R), (0 <= delta)%R ->
  with_confidence delta (orders pool) (fun order => forall d most, In d order ->
    let n := length (sample d) in
    sequential_limit n (count is_wrong (sample d)) (length pool - n) delta most ->
      count is_wrong (unseen d) <= most).
Proof. exact (@sequential_covers). Qed.

(** In a random order, the holdout limit at delta/(n + 1) holds after every number n of labels at once. *)
Theorem any_size :
  forall (triple : Type) (is_wrong : triple -> bool) (pool : list triple) (delta : R), (0 <= delta)%R ->
  with_confidence delta (orders pool) (fun order => forall d most, In d order ->
    let n := length (sample d) in
    holdout_limit n (count is_wrong (sample d)) (length pool - n) (delta / INR (S n)) most ->
    count is_wrong (unseen d) <= most).
Proof. exact (@any_size_covers). Qed.

(** The limit on the false triples that a walk has missed holds after every step at once, however the
    rates and the next triple depend on the earlier labels. *)
Theorem walk_down_a_list :
  forall (bet delta : R) (sides : nat) (plan : strategy) (steps : nat), (0 < bet)%R -> (0 < delta)%R ->
  with_confidence delta (walks sides plan steps) (Forall (walk_limit_holds bet delta)).
Proof. intros. now apply walk_covers. Qed.

(** A result is certified if the checker accepts each stratum's limit and the sum of their levels, and if
    each claim follows from the sum of those limits. *)
Theorem result_of_strata :
  forall scale limits delta tries strata claims, check_strata scale delta tries strata limits = true ->
  Forall (follows (map range_of_stratum (combine strata limits))) claims -> certified delta tries strata claims.
Proof. exact strata_certify. Qed.

(** The same holds for a result from a walk. *)
Theorem result_of_walk :
  forall limit delta w claims, check_stated_walk delta w limit = true ->
  Forall (follows [{| total := passed_over w; fewest := 0; most := limit |}]) claims ->
  certified_by_walk delta w claims.
Proof. exact walk_certifies. Qed.

(** These prove the theorems of a result. A scale of 2^64 decides all but a near tie in a holdout limit.
    For a near tie, the exact count of the top term does. *)
Ltac each_claim :=
  match goal with |- Forall (follows ?given) _ =>
    let sources := eval vm_compute in given in change given with sources;
    repeat (apply Forall_cons; [
      match goal with |- follows _ ?c =>
        let found := eval vm_compute in (range_of sources (about c)) in
        unfold follows; replace (range_of sources (about c)) with found by (vm_compute; reflexivity)
      end; cbn [says total fewest most Z.of_N]; intros; lra|]);
    apply Forall_nil
  end.
Ltac by_strata scale limits := apply (result_of_strata scale limits); [vm_compute; reflexivity|each_claim].
Ltac by_walk limit := apply (result_of_walk limit); [vm_compute; reflexivity|each_claim].
