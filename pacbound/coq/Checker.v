(** Tests in integers and fractions that decide each limit. This file has definitions alone.

    The chances of 0, 1, 2, ... checked errors follow from each other by simple ratios. The chance
    of the observed count is set to [scale]. Those below it are rounded up and those above it down,
    so the numbers stay small, and any positive scale is safe. *)

From Coq Require Export QArith Qround ZArith.
From Pacbound Require Import Sampling.
Local Open Scope Z_scope.

Section Ratios.
  Variables wrong right n : Z.

  (** [ways (i + 1) * fall i = ways i * rise i]. *)
  Definition rise (i : Z) : Z := (wrong - i) * (n - i).
  Definition fall (i : Z) : Z := (i + 1) * (right - n + i + 1).

  (** The chance [term] of [i] errors, plus those of [steps] smaller counts. *)
  Fixpoint sum_down (steps : nat) (i term : Z) : Z :=
    term + match steps with
           | O => 0
           | S fewer => sum_down fewer (i - 1) (- (- (term * Z.max 0 (fall (i - 1))) / rise (i - 1)))
           end.

  (** The chances of [steps] larger counts, until they round to 0. *)
  Fixpoint sum_up (steps : nat) (i term : Z) : Z :=
    match steps with
    | O => 0
    | S fewer => let next := term * Z.max 0 (rise i) / fall i in
                 if next =? 0 then 0 else next + sum_up fewer (i + 1) next
    end.
End Ratios.

(** Delta is [p / q]. *)
Definition check_holdout (scale : positive) (n k u : N) (p q : positive) (most : N) : bool :=
  let wrong := Z.of_N (k + most + 1) in
  let right := Z.of_N (n + u) - wrong in
  let below := sum_down wrong right (Z.of_N n) (N.to_nat k) (Z.of_N k) (Z.pos scale) in
  let above := sum_up wrong right (Z.of_N n) (N.to_nat (n - k)) (Z.of_N k) (Z.pos scale) in
  (u <=? most)%N
  || (k <=? n)%N && (p <=? q)%positive && (below * (Z.pos q - Z.pos p) <=? above * Z.pos p).

(** The sum of the smaller numbers' likelihoods is the upper tail of a hypergeometric law, for n + 1 draws
    from n + u + 1 triples, so [sum_up] gives it. The second inequality rules out [most] + 1 unseen errors.
    The first shows that every larger number is then ruled out too. *)
Definition check_sequential (scale : positive) (n k u : N) (p q : positive) (most : N) : bool :=
  let more := Z.of_N most + 1 in
  let wrong := Z.of_N k + more in
  let right := Z.of_N n + Z.of_N u - wrong in
  let above := sum_up wrong (right + 1) (Z.of_N n + 1) (N.to_nat (n + 1 - k)) (Z.of_N k) (Z.pos scale) in
  (u <=? most)%N
  || (k <=? n)%N && ((wrong + 1) * (wrong + 1) * (Z.of_N u - more) <=? wrong * (more + 1) * right)
     && (wrong * Z.pos scale * (Z.of_N n - Z.of_N k + 1) * Z.pos q <=? Z.pos p * above * (right + 1)).

(** * The limit of a walk *)

Local Open Scope Q_scope.

Definition rounded_down (y : Q) : Q := Qfloor (y * (2 ^ 64 # 1)) # 2 ^ 64.

Fixpoint power_below (base : Q) (n : positive) : Q :=
  match n with
  | xH => base
  | xO half => let root := power_below base half in rounded_down (root * root)
  | xI half => let root := power_below base half in rounded_down (base * (root * root))
  end.

Definition is_less (a b : Q) : bool := negb (Qle_bool b a).

(** [growth] is exp lambda. The wealth that one more missed triple would give must reach 1/delta. *)
Definition check_walk (growth delta lowest_rate : Q) (rates : list Q) (most : N) : bool :=
  let after q wealth := rounded_down (wealth * ((1 - (1 - q) * growth) / q)) in
  is_less 1 growth && is_less 0 delta && is_less ((1 - lowest_rate) * growth) 1
  && forallb (fun q => Qle_bool lowest_rate q && Qle_bool q 1) rates
  && Qle_bool 1 (delta * fold_right after (power_below growth (N.succ_pos most)) rates).
