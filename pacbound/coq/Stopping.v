(** Two ways to label that may stop at any time, and their limits. This file has definitions alone. *)

From Pacbound Require Import Sampling.
Local Open Scope R_scope.

(** Every history of a process that moves to one of its [next] states at each step. The histories are
    equally likely if all states after the same number of steps have equally many next ones. *)
Fixpoint histories {state} (next : state -> list state) (steps : nat) (start : state) : list (list state) :=
  match steps with
  | O => [[start]]
  | S fewer => map (cons start) (flat_map (histories next fewer) (next start))
  end.

(** * Labelling in a random order *)

(** Every way to label one more of the unseen triples. *)
Definition one_more {A} (d : draw A) : list (draw A) :=
  map (fun new => {| sample := sample new ++ sample d; unseen := unseen new |}) (draws 1 (unseen d)).

(** Every order of the pool, as the list of its draws of 0, 1, 2, ... triples. *)
Definition orders {A} (pool : list A) : list (list (draw A)) :=
  histories one_more (length pool) {| sample := []; unseen := pool |}.

(** Up to a factor, the chance of [k] errors among [n] labels, if [wrong] of [size] triples are wrong. *)
Definition likelihood (size n k wrong : nat) : R := INR (ways wrong (size - wrong) n k).

(** A number of wrong triples is ruled out if the smaller ones are on average 1/delta times as likely. *)
Definition is_ruled_out (size n k : nat) (delta : R) (wrong : nat) : Prop :=
  INR wrong * likelihood size n k wrong <= delta * sum_below wrong (likelihood size n k).

(** After [k] errors among [n] labels, every number above [most] is ruled out for the [u] unseen triples. *)
Definition sequential_limit (n k u : nat) (delta : R) (most : nat) : Prop :=
  forall more, (most < more <= u)%nat -> is_ruled_out (n + u) n k delta (k + more).

(** * Walking down a list *)

(** One triple of a walk. It is chosen for a label with a chance of at least [rate]. *)
Record step := { rate : R; is_false : bool; is_chosen : bool }.

(** A strategy gives the next triple's rate, and whether that triple is false. It may depend in any
    way on the steps so far, of which the latest comes first. It cannot see a coin that is to come. *)
Definition strategy := list step -> R * bool.

(** The coin is a number below [sides]. It chooses the triple if it is under that share of them. *)
Definition toss (sides : nat) (plan : strategy) (walked : list step) : list (list step) :=
  let (q, truly_false) := plan walked in
  map (fun coin => {| rate := q; is_false := truly_false;
                      is_chosen := if Rlt_dec (INR coin) (q * INR sides) then true else false |} :: walked)
      (seq 0 sides).

Definition walks (sides : nat) (plan : strategy) (steps : nat) : list (list (list step)) :=
  histories (toss sides plan) steps [].

(** The rates at which false triples were found, and the number of false triples that were missed. *)
Definition found (walked : list step) : list R :=
  map rate (filter (fun s => andb (is_false s) (is_chosen s)) walked).
Definition missed (walked : list step) : nat := count (fun s => andb (is_false s) (negb (is_chosen s))) walked.

(** [bet] is the number lambda, which is fixed before the first coin. *)
Definition is_allowed (bet q : R) : Prop := q <= 1 /\ (1 - q) * exp bet < 1.
Definition weight_of_error (bet q : R) : R := ln (q / (1 - (1 - q) * exp bet)) / bet.

Definition walk_limit_holds (bet delta : R) (walked : list step) : Prop :=
  Forall (fun s => is_allowed bet (rate s)) walked ->
  INR (missed walked) < ln (1 / delta) / bet + sum (weight_of_error bet) (found walked).
