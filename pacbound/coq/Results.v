(** What it means that a result is certified. This file has definitions alone.

    A triple appears as a mark, which is true if the triple is of the kind that is counted. That is
    nearly always "wrong". Numbers are binary and levels are fractions, so that they can be written down. *)

From Coq Require Export NArith Permutation QArith.
From Pacbound Require Import Sampling Stopping.
Local Open Scope nat_scope.
Local Coercion N.to_nat : N >-> nat.

Definition marked : list bool -> nat := count (fun mark => mark).

(** * The triples of which a claim speaks *)

Inductive triples :=
| Unlabelled (source : nat)  (* those of a stratum or a walk that got no label; the first source is 0 *)
| Unknown (n : N)  (* [n] triples of which nothing is known *)
| Unmarked (n : N)  (* [n] triples that are known not to be marked *)
| Both (some others : triples)
| Part (n known : N) (whole : triples)  (* any [n] of them, if [known] marked ones are among the others *)
| Differing (disagreements ties : N) (first : triples).  (* the same ones, with another model's errors *)

(** A triple's label, and what two models answer. *)
Record verdicts := { truth : bool; first_answer : bool; second_answer : answer }.

(** [are unlabelled set marks] says that this set of triples has these marks. *)
Fixpoint are (unlabelled : nat -> list bool -> Prop) (set : triples) (marks : list bool) : Prop :=
  match set with
  | Unlabelled source => unlabelled source marks
  | Unknown n => length marks = n
  | Unmarked n => length marks = n /\ marked marks = 0
  | Both some others => exists a b, are unlabelled some a /\ are unlabelled others b /\ marks = a ++ b
  | Part n known whole => exists all left_out,
      are unlabelled whole all /\ Permutation all (marks ++ left_out) /\ length marks = n /\
        known <= marked left_out
  | Differing disagreements ties first => exists rows,
      are unlabelled first (map (fun t => xorb (first_answer t) (truth t)) rows) /\
      marks = map (fun t => differs (second_answer t) (truth t)) rows /\
      count (fun t => differs (second_answer t) (first_answer t)) rows = disagreements /\
      ties <= count (fun t => is_tie (second_answer t)) rows
  end.

(** A claim says something of the size of a set, and of the number of marked triples in it. *)
Record claim := { about : triples; says : R -> R -> Prop }.

Definition holds (unlabelled : nat -> list bool -> Prop) (c : claim) : Prop :=
  forall marks, are unlabelled (about c) marks -> says c (INR (length marks)) (INR (marked marks)).

(** * Strata that are sampled uniformly *)

(** Either so many triples are drawn, or they are labelled in a random order, with a look after each. *)
Inductive method := Planned (n : N) | AtWill.

(** This much of a stratum is fixed before any label. Its limit may fail with the chance [level]. *)
Record design := { size : N; how : method; level : Q }.

(** Of the [checked] triples, at least [sure] and at most [errors] are marked. Unsure labels make the difference. *)
Record stratum := { fixed : design; checked : N; errors : N; sure : N }.

(** The equally likely outcomes of a design. Each lists the draws at which one may look. *)
Definition looks (plan : design) (pool : list bool) : list (list (draw bool)) :=
  match how plan with Planned n => map (fun d => [d]) (draws n pool) | AtWill => orders pool end.

Definition is_limit (plan : design) (n k : nat) : nat -> Prop :=
  match how plan with Planned _ => holdout_limit | AtWill => sequential_limit end
    n k (size plan - n) (Q2R (level plan)).

(** Whatever labels come, no limit that the design's rule gives is too low. *)
Definition rule_holds (plan : design) (seen : list (draw bool)) : Prop :=
  forall d most, In d seen -> is_limit plan (length (sample d)) (marked (sample d)) most ->
    marked (unseen d) <= most.

(** Over all outcomes of an experiment, [view] takes each of the [values] equally often. *)
Definition is_uniform {X Y} (outcomes : list X) (view : X -> Y) (values : list Y) : Prop :=
  values <> [] /\
  forall event, count (fun o => event (view o)) outcomes * length values = count event values * length outcomes.

(** The experiment draws each stratum by its design. Strata may overlap, and need not be independent. *)
Definition are_drawn {X} (designs : list design) (outcomes : list X) (seen : X -> nat -> list (draw bool)) : Prop :=
  forall i plan, nth_error designs i = Some plan ->
  exists pool, length pool = size plan /\ is_uniform outcomes (fun o => seen o i) (looks plan pool).

Definition rules_hold (designs : list design) (seen : nat -> list (draw bool)) : Prop :=
  forall i plan, nth_error designs i = Some plan -> rule_holds plan (seen i).

(** Stratum [i] showed the stated counts, and these are the marks of its other triples. *)
Definition unseen_in (strata : list stratum) (seen : nat -> list (draw bool))
                     (i : nat) (marks : list bool) : Prop :=
  exists s d, nth_error strata i = Some s /\ In d (seen i) /\ length (sample d) = checked s /\
    sure s <= marked (sample d) <= errors s /\ marks = unseen d /\ checked s + length marks = size (fixed s).

(** With probability 1 - delta the rules hold, and whenever they do, the counts imply every claim.

    They hold in that many [tries] at once, such as other rounds, thresholds or models, if each try has the
    same levels. So the result may be the best of them. *)
Definition certified (delta : Q) (tries : N) (strata : list stratum) (claims : list claim) : Prop :=
  let designs := map fixed strata in
  0 < tries /\
  (forall (outcome : Type) (outcomes : list outcome) designs_in seen_in,
     (forall t, t < tries -> map level (designs_in t) = map level designs /\
       are_drawn (designs_in t) outcomes (seen_in t)) ->
     with_confidence (Q2R delta) outcomes (fun o => forall t, t < tries ->
       rules_hold (designs_in t) (seen_in t o))) /\
  (forall seen, rules_hold designs seen -> Forall (holds (unseen_in strata seen)) claims).

(** * A walk *)

(** [growth] is exp lambda, and [risk] the chance that the limit fails. Both are fixed before the first coin.
    [error_rates] are the rates of the chosen triples that were false, unsure or left blank. *)
Record walk := { growth : Q; risk : Q; lowest_rate : Q; error_rates : list Q; passed_over : N }.

(** The steps agree with what is stated of the walk, and these are the marks of the triples passed over. *)
Definition passed_in (stated : walk) (walked : list step) (source : nat) (marks : list bool) : Prop :=
  source = 0 /\ Forall (fun s => Q2R (lowest_rate stated) <= rate s <= 1)%R walked /\
  (exists doubtful, Permutation (found walked ++ doubtful) (map Q2R (error_rates stated))) /\
  marks = map is_false (filter (fun s => negb (is_chosen s)) walked) /\ length marks = passed_over stated.

(** With probability 1 - delta the limit holds after every step of any walk, and then it implies every claim. *)
Definition certified_by_walk (delta : Q) (stated : walk) (claims : list claim) : Prop :=
  let limit_holds := walk_limit_holds (ln (Q2R (growth stated))) (Q2R (risk stated)) in
  (forall sides plan steps, with_confidence (Q2R delta) (walks sides plan steps) (Forall limit_holds)) /\
  (forall walked, limit_holds walked -> Forall (holds (passed_in stated walked)) claims).
