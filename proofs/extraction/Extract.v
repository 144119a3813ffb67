(** Turns Coq's definition of the network into OCaml, with floats in place of real numbers. *)

From Coq Require Import Extraction ExtrOcamlBasic ExtrOcamlNatInt.
From Paper Require Import Network.

Extract Inlined Constant R => "float".
Extract Inlined Constant Rplus => "(+.)".
Extract Inlined Constant Rminus => "(-.)".
Extract Inlined Constant Rmult => "( *. )".
Extract Inlined Constant Ropp => "(~-.)".
Extract Inlined Constant sqrt => "Stdlib.sqrt".
Extract Constant IZR => "function Z0 -> 0. | _ -> failwith ""the network has no constant but 0""".
(** The library's construction of the reals mentions this axiom, but no score uses it. *)
Extract Constant ClassicalDedekindReals.sig_forall_dec => "fun _ -> assert false".

Extraction "network.ml" translational semantic euclidean placed through.
