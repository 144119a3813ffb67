(** What the layerwise form measures on a trained network, and how far it lets a score move. *)

From Paper Require Export Formulas Network.

(** The statistics, with one layer's own C_phi and K. *)
Definition at_stage (x : stats) (y : stage) : stats := {|
  lipschitz_phi := own_lipschitz_phi y; diffusion_norms := joint_diffusion y;
  layers := layers x; max_dimension := max_dimension x; matrix_count := matrix_count x;
  parameter_count := parameter_count x; train_size := train_size x; total_size := total_size x;
  entity_norm := entity_norm x; relation_norm := relation_norm x; lipschitz_rho := lipschitz_rho x;
  lipschitz_psi := lipschitz_psi x; lipschitz_distance := lipschitz_distance x;
  margin := margin x; delta := delta x |}.

(** [stages l] is layer l for l < L, and [stages L] is the decoder. *)
Section Stages.
  Variables (x : stats) (stages : nat -> stage).

  (** How far the rows of the entities and of the relations have moved after [l] layers. *)
  Fixpoint movements (l : nat) : R * R :=
    match l with
    | O => (0, 0)
    | S below => let (h, r) := movements below in
                 (Rules.entities x (stages below) h r, Rules.relations x (stages below) h r)
    end.

  (** The [rule] is [Rules.td] or [Rules.sm]. *)
  Definition score_movement (rule : stats -> stage -> R -> R -> R) : R :=
    rule x (stages (layers x)) (fst (movements (layers x))) (snd (movements (layers x))).

  Variables (net : network) (plan : arrangement) (W : nat -> matrix) (epsilon : R).
  Let d := max_dimension x.
  Let weights := placed (matrix_count x) plan W.

  (** A slot has at most its stated norm. It moves by epsilon, or not at all if it is fixed at 0. *)
  Definition slot_is_measured (y : stage) (place : slot) (l : nat) : Prop :=
    0 <= slot_norm y place /\ (forall r, spectral_at_most d (slot_norm y place) (weights place l r)) /\
    (slot_shift y place = epsilon \/ slot_shift y place = 0 /\ forall r, plan place l r = Zero).

  (** The stages are true of the network. *)
  Record is_measured (decoder_slots : list slot) : Prop := {
    rows_are_measured : forall l v, (l <= layers x)%nat ->
      norm d (entity_row d net weights l v) <= longest_entity (stages l) /\
      norm d (relation_row d net weights l v) <= longest_relation (stages l);
    layers_are_measured : forall l, (l < layers x)%nat ->
      layer_fits (at_stage x (stages l)) net l /\
      forall place, In place [Own; Entity; Relation; Update] -> slot_is_measured (stages l) place l;
    decoder_is_measured : forall j place, In place decoder_slots ->
      slot_is_measured (stages (layers x)) place (Nat.b2n j)
  }.
End Stages.
