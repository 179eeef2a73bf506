;; The Wasm form of the jobs in work.go. It is small so that every tier loads it at once.
(module
  (import "cordon_v1" "size" (func $size (param i32 i32) (result i64)))
  (import "cordon_v1" "read" (func $read (param i32 i32 i64 i32 i32) (result i32)))
  (import "cordon_v1" "emit" (func $emit (param i32 i32 i32)))
  (memory 2)
  (data (i32.const 0) "file/rounds")
  (data (i32.const 16) "file/aa")

  (func $shuffle (local $rounds i64) (local $x i64)
    (drop (call $read (i32.const 0) (i32.const 11) (i64.const 0) (i32.const 32) (i32.const 8)))
    (local.set $x (local.tee $rounds (i64.load (i32.const 32))))
    (loop $next
      (local.set $x (i64.xor (local.get $x) (i64.shl (local.get $x) (i64.const 13))))
      (local.set $x (i64.xor (local.get $x) (i64.shr_u (local.get $x) (i64.const 7))))
      (local.set $x (i64.xor (local.get $x) (i64.shl (local.get $x) (i64.const 17))))
      (br_if $next (i64.gt_s (local.tee $rounds (i64.sub (local.get $rounds) (i64.const 1))) (i64.const 0))))
    (i64.store (i32.const 32) (local.get $x))
    (call $emit (i32.const 0x54) (i32.const 32) (i32.const 8)))

  ;; Returns the files aa, ab and so on, sixteen to a first letter, up to the first that is missing.
  (func $copy (local $i i32)
    (loop $next
      (i32.store8 (i32.const 21) (i32.add (i32.const 97) (i32.shr_u (local.get $i) (i32.const 4))))
      (i32.store8 (i32.const 22) (i32.add (i32.const 97) (i32.and (local.get $i) (i32.const 15))))
      (if (i64.lt_s (call $size (i32.const 16) (i32.const 7)) (i64.const 0)) (then (return)))
      (call $emit (i32.const 0x46) (i32.const 21) (i32.const 2))
      (call $emit (i32.const 0x44) (i32.const 0x10000)
        (call $read (i32.const 16) (i32.const 7) (i64.const 0) (i32.const 0x10000) (i32.const 0x10000)))
      (local.set $i (i32.add (local.get $i) (i32.const 1)))
      (br $next)))

  (func (export "cordon_call_v1")
    (if (i64.gt_s (call $size (i32.const 0) (i32.const 11)) (i64.const 0)) (then (call $shuffle)) (else (call $copy)))))
