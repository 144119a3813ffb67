(** Probability as counting, and the holdout limit. This file has definitions alone. *)

From Coq Require Export List Reals.
Export ListNotations.

Definition count {A} (holds : A -> bool) (items : list A) : nat := length (filter holds items).

Definition sum {A} (f : A -> R) (items : list A) : R := fold_right (fun a rest => f a + rest)%R 0%R items.
Definition sum_below (n : nat) (f : nat -> R) : R := sum f (seq 0 n).

(** A draw cuts a pool into the sample and the unseen rest. *)
Record draw (A : Type) := { sample : list A; unseen : list A }.
Arguments sample {A}.
Arguments unseen {A}.

Definition take {A} (x : A) (d : draw A) := {| sample := x :: sample d; unseen := unseen d |}.
Definition leave {A} (x : A) (d : draw A) := {| sample := sample d; unseen := x :: unseen d |}.

(** Every way to draw [m] of the pool without replacement, each once. *)
Fixpoint draws {A} (m : nat) (pool : list A) : list (draw A) :=
  match pool, m with
  | _, O => [{| sample := []; unseen := pool |}]
  | [], S _ => []
  | x :: others, S fewer => map (take x) (draws fewer others) ++ map (leave x) (draws m others)
  end.

(** "With probability at least 1 - delta", for equally likely outcomes: any set of them on which
    the claim fails is at most that share of all. *)
Definition with_confidence {X} (delta : R) (outcomes : list X) (claim : X -> Prop) : Prop :=
  forall failing : X -> bool,
    (forall x, In x outcomes -> failing x = true -> ~ claim x) ->
    (INR (count failing outcomes) <= delta * INR (length outcomes))%R.

Fixpoint choose (n k : nat) : nat :=
  match n, k with
  | _, O => 1
  | O, S _ => 0
  | S n', S k' => choose n' k' + choose n' k
  end.

(** The samples of size [n] that hold exactly [k] of a pool's wrong triples, and at most [k]. *)
Definition ways (wrong right n k : nat) : nat := choose wrong k * choose right (n - k).

Fixpoint ways_up_to (wrong right n k : nat) : nat :=
  ways wrong right n k + match k with O => 0 | S fewer => ways_up_to wrong right n fewer end.

(** After [k] errors among [n] checked triples, [most] is a limit on the errors among [u] unseen
    ones: with one more of them, so few checked errors would have a chance of at most delta. *)
Definition holdout_limit (n k u : nat) (delta : R) (most : nat) : Prop :=
  let wrong := k + most + 1 in
  u <= most \/ (INR (ways_up_to wrong (n + u - wrong) n k) <= delta * INR (choose (n + u) n))%R.

(** A model answers true or false, or has a tie, which is an error. *)
Definition answer := option bool.
Definition is_tie (given : answer) : bool := if given then false else true.
Definition differs (given : answer) (other : bool) : bool :=
  match given with Some b => xorb b other | None => true end.
