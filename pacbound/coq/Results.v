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
| Part (n known : N) (whole : triples)  (* [n] triples of [whole], which leave out [known] marked ones *)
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

(** [Once] looks at one sample, with the holdout limit. The other two label in a random order and may stop
    after any label. [AtWill] has the sequential limit, and [AnySize] the holdout limit at a lower level. *)
Inductive method := Once | AtWill | AnySize.

(** This much of a stratum is fixed before any label. Its limit may fail with the chance [level]. *)
Record design := { size : N; how : method; level : Q }.

(** Of the [checked] triples, at least [sure] and at most [errors] are marked. Unsure labels make the difference. *)
Record stratum := { fixed : design; checked : N; errors : N; sure : N }.

Definition is_limit (plan : design) (n k : nat) : nat -> Prop :=
  let u := size plan - n in
  let delta := Q2R (level plan) in
  match how plan with
  | Once => holdout_limit n k u delta
  | AtWill => sequential_limit n k u delta
  | AnySize => holdout_limit n k u (delta / INR (S n))
  end.

(** [seen] lists the draws at which one may look. At none of them is a limit of the design's rule too low. *)
Definition rule_holds (plan : design) (seen : list (draw bool)) : Prop :=
  forall d most, In d seen -> is_limit plan (length (sample d)) (marked (sample d)) most ->
    marked (unseen d) <= most.

(** Over all outcomes of an experiment, [view] takes each of the [values] equally often. *)
Definition is_uniform {X Y} (outcomes : list X) (view : X -> Y) (values : list Y) : Prop :=
  values <> [] /\
  forall event, count (fun o => event (view o)) outcomes * length values = count event values * length outcomes.

(** A single sample is uniform among the outcomes in which it has the same size. That size may be random,
    as it is for the triples of one relation. The other methods need a uniformly random order. *)
Definition is_drawn {X} (plan : design) (pool : list bool) (outcomes : list X) (seen : X -> list (draw bool)) :=
  match how plan with
  | Once => exists sample_size : X -> nat, forall o, In o outcomes ->
      let n := sample_size o in
      is_uniform (filter (fun other => sample_size other =? n) outcomes) seen (map (fun d => [d]) (draws n pool))
  | _ => is_uniform outcomes seen (orders pool)
  end.

(** The experiment draws each stratum by its design. Strata may overlap, and need not be independent. *)
Definition are_drawn {X} (designs : list design) (outcomes : list X) (seen : X -> nat -> list (draw bool)) : Prop :=
  forall i plan, nth_error designs i = Some plan ->
  exists pool, length pool = size plan /\ is_drawn plan pool outcomes (fun o => seen o i).

Definition rules_hold (designs : list design) (seen : nat -> list (draw bool)) : Prop :=
  forall i plan, nth_error designs i = Some plan -> rule_holds plan (seen i).

(** Stratum [i] showed the stated counts, and these are the marks of its other triples. *)
Definition unseen_in (strata : list stratum) (seen : nat -> list (draw bool))
                     (i : nat) (marks : list bool) : Prop :=
  exists s d, nth_error strata i = Some s /\ In d (seen i) /\ length (sample d) = checked s /\
    sure s <= marked (sample d) <= errors s /\ marks = unseen d /\ checked s + length marks = size (fixed s).

(** With probability 1 - delta the rules hold, and whenever they do, the counts imply every claim.

    They hold in that many [tries] at once, such as other rounds, thresholds or models, if each try has the
    same levels. The result may be the best of such tries, but not of more, nor of any at higher levels. *)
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
