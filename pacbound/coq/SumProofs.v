(** Rules for finite sums. *)

From Coq Require Import Lia Lra.
From Pacbound Require Import Sampling SamplingProofs.
Local Open Scope R_scope.

Section Sums.
  Context {A : Type}.
  Implicit Types (f g : A -> R) (l : list A).

  Lemma sum_le f g l : (forall a, In a l -> f a <= g a) -> sum f l <= sum g l.
  Proof. induction l; simpl; intros H; [lra|]. apply Rplus_le_compat; auto. Qed.

  Lemma sum_ext f g l : (forall a, In a l -> f a = g a) -> sum f l = sum g l.
  Proof. intros H. apply Rle_antisym; apply sum_le; intros a Ha; rewrite H by easy; lra. Qed.

  Lemma sum_plus f g l : sum (fun a => f a + g a) l = sum f l + sum g l.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_minus f g l : sum (fun a => f a - g a) l = sum f l - sum g l.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_scale c f l : sum (fun a => c * f a) l = c * sum f l.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_scale_r c f l : sum (fun a => f a * c) l = sum f l * c.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_const c l : sum (fun _ => c) l = INR (length l) * c.
  Proof. induction l; cbn [length]; rewrite ?S_INR; simpl; lra. Qed.

  Lemma sum_app f l l' : sum f (l ++ l') = sum f l + sum f l'.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_map {B} f (h : B -> A) (l : list B) : sum f (map h l) = sum (fun b => f (h b)) l.
  Proof. induction l; simpl; lra. Qed.

  Lemma sum_nonneg f l : (forall a, In a l -> 0 <= f a) -> 0 <= sum f l.
  Proof. intros H%sum_le. rewrite sum_const in H. lra. Qed.

  Lemma term_le_sum f l a : (forall b, In b l -> 0 <= f b) -> In a l -> f a <= sum f l.
  Proof.
    intros H (before & after & ->)%in_split. rewrite sum_app. simpl.
    assert (0 <= sum f before /\ 0 <= sum f after); [|lra].
    split; apply sum_nonneg; auto with datatypes.
  Qed.

  Lemma count_as_sum (p : A -> bool) l : INR (count p l) = sum (fun a => if p a then 1 else 0) l.
  Proof.
    induction l as [|a l IH]; [easy|]. rewrite count_cons, plus_INR, IH. simpl. now destruct (p a).
  Qed.

  Lemma sum_below_S n (f : nat -> R) : sum_below (S n) f = sum_below n f + f n.
  Proof. unfold sum_below. rewrite seq_S. induction (seq 0 n); simpl in *; lra. Qed.
End Sums.

Lemma sum_swap {A B} (f : A -> B -> R) la lb :
  sum (fun a => sum (f a) lb) la = sum (fun b => sum (fun a => f a b) la) lb.
Proof. induction la as [|a la IH]; simpl; [rewrite sum_const; lra|now rewrite sum_plus, IH]. Qed.
