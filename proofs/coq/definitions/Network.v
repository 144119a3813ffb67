(** ReED: layers of relation-aware message passing (RAMP), and the two decoders.

    Every row has d entries and every matrix d x d. Smaller ones are padded with zeros. *)

From Paper Require Export Losses.

Definition vector := nat -> R.
Definition matrix := nat -> nat -> R.

Definition zero : vector := fun _ => 0.
Definition add (u v : vector) : vector := fun i => u i + v i.
Definition sub (u v : vector) : vector := fun i => u i - v i.
Definition scale (c : R) (v : vector) : vector := fun i => c * v i.
Definition add_all {A} (f : A -> vector) (items : list A) : vector := fun i => sum (fun a => f a i) items.
Definition change (W moved : matrix) : matrix := fun i j => moved i j - W i j.

(** Everything that is fixed before the draw. What depends on a layer takes its number first. *)
Record network := {
  entities : list nat;
  relations : list nat;
  entity_features : nat -> vector;
  relation_features : nat -> vector;
  diffusion : nat -> nat -> matrix;  (* S_r, by layer and relation *)
  phi : nat -> vector -> vector;
  rho : nat -> vector -> vector;
  psi : nat -> vector -> vector;
  distance : vector -> vector -> vector -> R;  (* of TD; the paper's is [euclidean] *)
  boundary : triple -> bool -> R -> R  (* a last step on each score; the paper's is the identity *)
}.

(** The matrix in each slot, by layer and relation. A decoder's "layer" is 1 for true, 0 for false. *)
Definition matrices := slot -> nat -> nat -> matrix.

Section Width.
  Variable d : nat.

  Definition dot (u v : vector) : R := sum_below d (fun i => u i * v i).
  Definition norm (v : vector) : R := sqrt (dot v v).
  Definition times (v : vector) (W : matrix) : vector := fun j => dot v (fun i => W i j).
  Definition squares (W : matrix) : R := sum_below d (fun j => sum_below d (fun i => W i j ^ 2)).
  Definition frobenius (W : matrix) : R := sqrt (squares W).
  Definition spectral_at_most (s : R) (W : matrix) : Prop := forall v, norm (times v W) <= s * norm v.

  Definition is_activation (C : R) (f : vector -> vector) : Prop :=
    0 <= C /\ f zero = zero /\ forall u v, norm (sub (f u) (f v)) <= C * norm (sub u v).

  Definition euclidean (h r t : vector) : R := norm (sub (add h r) t).

  Definition is_distance (C : R) (f : vector -> vector -> vector -> R) : Prop :=
    0 < C /\ f zero zero zero = 0 /\ forall h r t h' r' t',
      Rabs (f h' r' t' - f h r t) <= C * (norm (sub h' h) + norm (sub r' r) + norm (sub t' t)).

  Variables (net : network) (W : matrices).

  (** R' = R U_0 *)
  Fixpoint relation_row (l r : nat) : vector :=
    match l with
    | O => relation_features net r
    | S below => times (relation_row below r) (W Update below O)
    end.

  (** H' = phi (H W_0 + rho (sum over r of S_r (psi(H) W_r + 1 psi(R[r]) U_r))) *)
  Fixpoint entity_row (l v : nat) : vector :=
    match l with
    | O => entity_features net v
    | S below =>
        let message r y := add (times (psi net below (entity_row below y)) (W Entity below r))
                               (times (psi net below (relation_row below r)) (W Relation below r)) in
        let messages r := add_all (fun y => scale (diffusion net below r v y) (message r y)) (entities net) in
        phi net below (add (times (entity_row below v) (W Own below O))
                           (rho net below (add_all messages (relations net))))
    end.

  Definition translational (L : nat) : scores := fun t j =>
    let matrix_of place := W place (Nat.b2n j) (relation t) in
    - distance net (times (entity_row L (head t)) (matrix_of Head))
                   (times (relation_row L (relation t)) (matrix_of Translation))
                   (times (entity_row L (tail t)) (matrix_of Tail)).

  Definition semantic (L : nat) : scores := fun t j =>
    dot (times (entity_row L (head t)) (W Bilinear (Nat.b2n j) (relation t))) (entity_row L (tail t)).
End Width.

(** Which of the M weights stands in each entry of each matrix. This says what is shared, and
    what is fixed at 0. *)
Inductive entry := Zero | Plus (place : nat) | Minus (place : nat).
Definition layout := slot -> nat -> nat -> nat -> nat -> entry.

Definition filled (plan : layout) (weights : list R) : matrices := fun place l r i j =>
  match plan place l r i j with
  | Zero => 0
  | Plus k => nth k weights 0
  | Minus k => - nth k weights 0
  end.

(** In the same way, which of the N_w matrices stands in each slot. Those from N_w on are 0. *)
Definition arrangement := slot -> nat -> nat -> entry.

Definition placed (N_w : nat) (plan : arrangement) (W : nat -> matrix) : matrices := fun place l r i j =>
  match plan place l r with
  | Zero => 0
  | Plus k => if k <? N_w then W k i j else 0
  | Minus k => if k <? N_w then - W k i j else 0
  end.

Definition through (net : network) (f : scores) : scores := fun t j => boundary net t j (f t j).

Definition TD (x : stats) (net : network) (W : matrices) : scores :=
  translational (max_dimension x) net W (layers x).
Definition SM (x : stats) (net : network) (W : matrices) : scores :=
  semantic (max_dimension x) net W (layers x).

(** The statistics are true of one layer. The sum of the k_r limits every joint row sum. *)
Record layer_fits (x : stats) (net : network) (l : nat) : Prop := {
  phi_fits : is_activation (max_dimension x) (lipschitz_phi x) (phi net l);
  rho_fits : is_activation (max_dimension x) (lipschitz_rho x) (rho net l);
  psi_fits : is_activation (max_dimension x) (lipschitz_psi x) (psi net l);
  diffusion_fits : forall v,
    sum (fun r => sum (fun y => Rabs (diffusion net l r v y)) (entities net)) (relations net)
    <= diffusion_norms x
}.

(** The statistics are true of the network. A spectral norm of features limits each of their rows. *)
Record fits (x : stats) (net : network) : Prop := {
  has_width : (0 < max_dimension x)%nat;
  constants_are_positive : 0 < entity_norm x /\ 0 < lipschitz_phi x;
  layers_fit : forall l, (l < layers x)%nat -> layer_fits x net l;
  entities_fit : forall v, norm (max_dimension x) (entity_features net v) <= entity_norm x;
  relations_fit : forall r, norm (max_dimension x) (relation_features net r) <= relation_norm x;
  distance_fits : is_distance (max_dimension x) (lipschitz_distance x) (distance net);
  boundary_fits : forall t j a b, Rabs (boundary net t j a - boundary net t j b) <= Rabs (a - b)
}.

Definition all_matrices (holds : matrix -> Prop) (W : matrices) : Prop :=
  forall place l r, holds (W place l r).
Definition changes (W moved : matrices) : matrices :=
  fun place l r => change (W place l r) (moved place l r).

(** In one slot of layer [l], the spectral norms are at most [w], and the matrices move by at most [e]. *)
Definition slot_fits (d : nat) (w e : slot -> R) (W moved : matrices) (place : slot) (l : nat) : Prop :=
  0 <= w place /\ 0 <= e place /\ forall r,
    spectral_at_most d (w place) (W place l r) /\ spectral_at_most d (e place) (changes W moved place l r).
