(** Ville's inequality, for a process with finitely many equally likely histories. *)

From Coq Require Import Lia Lra.
From Pacbound Require Import Sampling Stopping SamplingProofs SumProofs.
Local Open Scope R_scope.

Lemma count_flat_map {A B} (p : B -> bool) (f : A -> list B) l :
  INR (count p (flat_map f l)) = sum (fun a => INR (count p (f a))) l.
Proof. induction l as [|a l IH]; [easy|]. simpl. now rewrite count_app, plus_INR, IH. Qed.

Section Ville.
  (** [is_possible n] holds of the states from which [n] steps are left. Each has [width] next ones. *)
  Context {state : Type} (next : state -> list state) (is_possible : nat -> state -> Prop).
  Variables (width : nat -> nat) (wealth : state -> R) (delta : R).
  Hypothesis Hdelta : 0 <= delta.
  Hypothesis Hwealth : forall s, 0 <= wealth s.
  Hypothesis Hstep : forall n s, is_possible (S n) s ->
    length (next s) = width n /\ Forall (is_possible n) (next s) /\ sum wealth (next s) <= INR (width n) * wealth s.

  Fixpoint number_of_histories (n : nat) : R :=
    match n with O => 1 | S fewer => INR (width fewer) * number_of_histories fewer end.

  Lemma histories_number n : forall s, is_possible n s -> INR (length (histories next n s)) = number_of_histories n.
  Proof.
    induction n as [|n IH]; intros s Hs; [easy|]. destruct (Hstep n s Hs) as (Hwidth & Hnext & _).
    rewrite Forall_forall in Hnext. simpl. rewrite <- count_all, count_map, count_flat_map, <- Hwidth, <- sum_const.
    apply sum_ext. intros. rewrite count_all. auto.
  Qed.

  Lemma histories_are_possible n : forall start history s,
    is_possible n start -> In history (histories next n start) -> In s history -> exists left, is_possible left s.
  Proof.
    induction n as [|n IH]; intros start history s Hstart; simpl.
    - intros [<-|[]] [<-|[]]. eauto.
    - intros (rest & <- & (second & Hsecond & Hrest)%in_flat_map)%in_map_iff [<-|Hs]; [eauto|].
      destruct (Hstep n start Hstart) as (_ & Hnext & _). rewrite Forall_forall in Hnext. eauto.
  Qed.

  (** The chance that the wealth ever reaches 1/delta is at most delta times the wealth at the start. *)
  Lemma wealth_stays_low n : forall start, is_possible n start ->
    with_confidence (delta * wealth start) (histories next n start) (Forall (fun s => delta * wealth s < 1)).
  Proof.
    assert (Hrich : forall s l (p : list state -> bool), ~ delta * wealth s < 1 ->
                    INR (count p l) <= delta * wealth s * INR (length l)).
    { intros s l p ?. pose proof (le_INR _ _ (count_le_length p l)). pose proof (pos_INR (length l)). nra. }
    induction n as [|n IH]; intros start Hstart failing Hfails;
      (destruct (Rlt_dec (delta * wealth start) 1) as [Hpoor|]; [|now apply Hrich]).
    - rewrite count_none; [specialize (Hwealth start); simpl; nra|]. intros history [<-|[]].
      destruct (failing [start]) eqn:Hfailing; [|easy]. destruct (Hfails [start]); simpl; auto.
    - destruct (Hstep n start Hstart) as (_ & Hnext & Hmean). rewrite Forall_forall in Hnext.
      rewrite histories_number by easy. simpl. rewrite count_map, count_flat_map.
      apply Rle_trans with (sum (fun s => delta * wealth s * number_of_histories n) (next start)).
      + apply sum_le. intros s Hs. rewrite <- (histories_number n s) by auto. apply IH; [auto|].
        intros rest Hrest Hfailing Hlow. apply (Hfails (start :: rest)); [|easy|now constructor].
        apply in_map, in_flat_map. eauto.
      + assert (0 <= delta * number_of_histories n).
        { apply Rmult_le_pos; [easy|]. clear. induction n; simpl; [lra|]. auto using Rmult_le_pos, pos_INR. }
        rewrite sum_scale_r, sum_scale. nra.
  Qed.

  Lemma ville_inequality n start : is_possible n start -> wealth start <= 1 ->
    with_confidence delta (histories next n start) (fun history =>
      forall s, In s history -> (exists left, is_possible left s) /\ delta * wealth s < 1).
  Proof.
    intros Hstart Hone failing Hfails. eapply Rle_trans; [apply (wealth_stays_low n start Hstart)|].
    - intros history Hin Hfailing Hlow. apply (Hfails history Hin Hfailing). rewrite Forall_forall in Hlow.
      split; eauto using histories_are_possible.
    - apply Rmult_le_compat_r; [apply pos_INR|nra].
  Qed.
End Ville.
