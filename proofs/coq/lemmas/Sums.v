(** Sums over draws, shares, and Markov's inequality. *)

From Coq Require Export Lia Lra Psatz.
From Coq Require Import Classical.
From Paper Require Export Losses.
From Pacbound Require Export SamplingProofs SumProofs.

Lemma sum_below_grows f n n' : (forall i, 0 <= f i) -> (n <= n')%nat -> sum_below n f <= sum_below n' f.
Proof. intros Hf. induction 1 as [|n' _ IH]; [lra|]. rewrite sum_below_S. specialize (Hf n'). lra. Qed.

Lemma sum_by_value {A} (value : A -> nat) (f : nat -> R) n l : (forall a, In a l -> (value a < n)%nat) ->
  sum (fun a => f (value a)) l = sum_below n (fun k => INR (count (fun a => value a =? k) l) * f k).
Proof.
  intros H. unfold sum_below. symmetry.
  erewrite sum_ext by (intros; rewrite count_as_sum, <- sum_scale_r; reflexivity).
  rewrite sum_swap. apply sum_ext. intros a Ha%H.
  transitivity (if value a <? n then f (value a) else 0); [|now apply Nat.ltb_lt in Ha as ->].
  clear. induction n as [|n IH]; [easy|]. rewrite seq_S, sum_app, IH. simpl.
  destruct (Nat.ltb_spec (value a) n), (Nat.ltb_spec (value a) (S n)), (Nat.eqb_spec (value a) n);
    subst; lia || lra.
Qed.

Lemma share_range {A} (p : A -> bool) l : 0 <= share p l <= 1.
Proof.
  unfold share. pose proof (le_INR _ _ (count_le_length p l)). pose proof (pos_INR (count p l)).
  destruct (Req_dec (INR (length l)) 0) as [Hempty|].
  - replace (INR (count p l)) with 0; lra.
  - assert (0 < / INR (length l)) by (apply Rinv_0_lt_compat; lra).
    pose proof (Rinv_r (INR (length l))). nra.
Qed.

Lemma share_le {A} (p q : A -> bool) l :
  (forall a, In a l -> p a = true -> q a = true) -> share p l <= share q l.
Proof.
  intros H%count_le%le_INR. destruct l; [right; reflexivity|].
  apply Rmult_le_compat_r; [|easy]. left. apply Rinv_0_lt_compat, lt_0_INR. simpl. lia.
Qed.

Section Markov.
  Context {X : Type} (outcomes : list X) (level : R) (Hlevel : 0 < level).

  Lemma markov (F : X -> R) (T : R) : 0 < T -> (forall x, In x outcomes -> 0 <= F x) ->
    sum F outcomes <= T * INR (length outcomes) ->
    with_confidence level outcomes (fun x => F x <= T / level).
  Proof.
    intros HT HF Hmean failing Hfails. rewrite count_as_sum.
    assert (Hlimit : 0 < T / level) by now apply Rdiv_lt_0_compat.
    apply (Rmult_le_reg_l _ _ _ Hlimit). rewrite <- sum_scale.
    replace (T / level * (level * _)) with (T * INR (length outcomes)) by (field; lra).
    eapply Rle_trans; [apply sum_le|exact Hmean]. intros x Hx.
    specialize (HF x Hx). specialize (Hfails x Hx). destruct (failing x); [|lra].
    specialize (Hfails eq_refl). lra.
  Qed.

  (** A union bound over 0, 1, 2, ..., whose shares 1/((i + 1)(i + 2)) sum to 1. *)
  Lemma markov_for_all (F : nat -> X -> R) : (forall i x, 0 <= F i x) ->
    (forall i, sum (F i) outcomes <= INR (length outcomes)) ->
    with_confidence level outcomes (fun x => forall i, F i x <= (INR i + 1) * (INR i + 2) / level).
  Proof.
    intros HF Hmean failing Hfails.
    set (part i := / ((INR i + 1) * (INR i + 2))).
    assert (Hpart : forall i, 0 < part i) by (intros i; apply Rinv_0_lt_compat; pose proof (pos_INR i); nra).
    set (total n x := sum_below n (fun i => part i * F i x)).
    assert (Hterm : forall x i, 0 <= part i * F i x)
      by (intros x i; specialize (Hpart i); specialize (HF i x); nra).
    (* The outcomes are finitely many, so some first n claims already show every failure. *)
    assert (exists n, forall x, In x outcomes -> failing x = true -> 1 / level < total n x) as [n Hn].
    { clear Hmean. induction outcomes as [|x others IH]; [now exists O|].
      destruct IH as [n Hn]; [auto with datatypes|].
      destruct (failing x) eqn:Hx; [|exists n; intros y [<-|]; [congruence|auto]].
      destruct (not_all_ex_not _ _ (Hfails x (or_introl eq_refl) Hx)) as [i Hi].
      exists (Nat.max n (S i)). intros y [<-|Hy] Hfailing.
      - eapply Rlt_le_trans; [|apply (term_le_sum _ _ i); [auto|apply in_seq; lia]].
        replace (1 / level) with (part i * ((INR i + 1) * (INR i + 2) / level))
          by (unfold part; pose proof (pos_INR i); field; lra).
        apply Rmult_lt_compat_l; [easy|lra].
      - eapply Rlt_le_trans; [exact (Hn y Hy Hfailing)|]. apply sum_below_grows; [auto|lia]. }
    apply (markov (total n) 1); [lra|intros; now apply sum_nonneg| |].
    2: { intros x Hx Hfailing. now apply Rlt_not_le, Hn. }
    assert (Hshares : sum_below n part = 1 - / (INR n + 1)).
    { clear. induction n as [|n IH]; [unfold sum_below; simpl; field|].
      rewrite sum_below_S, IH, S_INR. unfold part. pose proof (pos_INR n). field. lra. }
    unfold total, sum_below in *. rewrite sum_swap.
    apply Rle_trans with (sum (fun i => part i * INR (length outcomes)) (seq 0 n)).
    - apply sum_le. intros i _. rewrite sum_scale. apply Rmult_le_compat_l; [left; apply Hpart|apply Hmean].
    - rewrite sum_scale_r, Hshares. apply Rmult_le_compat_r; [apply pos_INR|].
      pose proof (RinvN_pos n). lra.
  Qed.
End Markov.
