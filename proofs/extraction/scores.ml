(* Reads one network and some triples, and prints the scores that Coq's definition gives them.

   test_same_network.py writes the input. Coq leaves the activations and the distance open, so they
   are written here. Everything else comes from Network.v. *)

open Network

let whole () = Scanf.scanf " %d" Fun.id
let real () = Scanf.scanf " %f" Fun.id
let word () = Scanf.scanf " %s" Fun.id
let several count read = Array.init count (fun _ -> read ())
let table rows columns () = several rows (fun () -> several columns real)

let activation () =
  match word () with
  | "identity" -> Fun.id
  | "relu" -> Float.max 0.
  | "leaky-relu" -> fun x -> if x > 0. then x else 0.01 *. x
  | "tanh" -> tanh
  | "elu" -> fun x -> if x > 0. then x else Float.expm1 x
  | "gelu" -> fun x -> x *. (1. +. Float.erf (x /. Stdlib.sqrt 2.)) /. 2.
  | "silu" -> fun x -> x /. (1. +. exp (-.x))
  | other -> failwith ("unknown activation: " ^ other)

let entry () =
  match word () with "0" -> Zero | "+" -> Plus (whole ()) | _ -> Minus (whole ())

let place_of = function
  | Own -> 0 | Entity -> 1 | Relation -> 2 | Update -> 3
  | Head -> 4 | Translation -> 5 | Tail -> 6 | Bilinear -> 7

let norm_of order row =
  Array.fold_left (fun total x -> total +. (Float.abs x ** order)) 0. row ** (1. /. order)

(* Shrinks a row to a ball. A radius of 0 stands for none. *)
let shrunk order radius row =
  if radius = 0. then row
  else Array.map (( *. ) (radius /. Float.max radius (norm_of order row))) row

let () =
  let decoder = if word () = "td" then translational else semantic in
  let d = whole () in
  let layers = whole () in
  let matrix_count = whole () in
  let entity_count = whole () in
  let relation_count = whole () in
  let phis = several layers activation in
  let rho = activation () in
  let psi = activation () in
  let entity_radius = real () in
  let order = real () in
  let projection_radius = real () in
  let entity_rows = table entity_count d () in
  let relation_rows = table relation_count d () in
  let diffusion = several relation_count (table entity_count entity_count) in
  let weights = several (whole ()) (table d d) in
  let plan = several 8 (fun () -> several (Stdlib.max layers 2) (fun () -> several relation_count entry)) in

  let on_rows f radius row = Array.get (shrunk 2. radius (Array.init d (fun i -> f (row i)))) in
  let distance h r t =
    if order = 2. && projection_radius = 0. then euclidean d h r t
    else
      let projected row = shrunk order projection_radius (Array.init d row) in
      let h = projected h and t = projected t in
      norm_of order (Array.init d (fun i -> h.(i) +. r i -. t.(i)))
  in
  let net = {
    entities = List.init entity_count Fun.id;
    relations = List.init relation_count Fun.id;
    entity_features = (fun v i -> entity_rows.(v).(i));
    relation_features = (fun r i -> relation_rows.(r).(i));
    diffusion = (fun _ r v y -> diffusion.(r).(v).(y));
    phi = (fun l -> on_rows phis.(l) entity_radius);
    rho = (fun _ -> on_rows rho 0.);
    psi = (fun _ -> on_rows psi 0.);
    distance;
    boundary = (fun _ _ score -> score);
  } in
  let matrices =
    placed matrix_count (fun place l r -> plan.(place_of place).(l).(r)) (fun k i j -> weights.(k).(i).(j))
  in
  let score = through net (decoder d net matrices layers) in
  for _ = 1 to whole () do
    let head = whole () in
    let relation = whole () in
    let tail = whole () in
    let triple = { head; relation; tail; label = true } in
    Printf.printf "%.17g %.17g\n" (score triple false) (score triple true)
  done
