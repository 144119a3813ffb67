(** What the calculator's formulas are written in. *)

From Pacbound Require Export Sampling.
Global Open Scope R_scope.

(** The fields of [pacbound.Stats]. The norm s is apart, since it is read off after training. *)
Record stats := {
  layers : nat;             (* L *)
  max_dimension : nat;      (* d *)
  matrix_count : nat;       (* N_w *)
  parameter_count : nat;    (* M *)
  train_size : nat;         (* m *)
  total_size : nat;         (* N *)
  diffusion_norms : R;      (* the sum of the k_r *)
  entity_norm : R;
  relation_norm : R;
  lipschitz_phi : R;
  lipschitz_rho : R;
  lipschitz_psi : R;
  lipschitz_distance : R;
  margin : R;               (* gamma *)
  delta : R
}.

(** The places of a matrix: W_0, W_r, U_r and U_0 in a layer, three in TD, and one in SM. *)
Inductive slot := Own | Entity | Relation | Update | Head | Translation | Tail | Bilinear.

(** What the layerwise form measures on one layer or decoder of a trained network. *)
Record stage := {
  slot_norm : slot -> R;      (* the largest spectral norm in each slot *)
  slot_shift : slot -> R;     (* how far the matrices of each slot move *)
  longest_entity : R;         (* the longest rows that enter it *)
  longest_relation : R;
  own_lipschitz_phi : R;      (* C_phi of this layer *)
  joint_diffusion : R         (* K *)
}.

Definition expm1 (y : R) : R := exp y - 1.
Definition log1p (y : R) : R := ln (1 + y).
Definition log2 (y : R) : R := ln y / ln 2.
Definition ceiling (y : R) : R := IZR (1 - up (- y)).
