;; A tool that does whatever it finds an argument for.
(module
  (import "cordon_v1" "size" (func $size (param i32 i32) (result i64)))
  (import "cordon_v1" "read" (func $read (param i32 i32 i64 i32 i32) (result i32)))
  (import "cordon_v1" "emit" (func $emit (param i32 i32 i32)))
  (import "cordon_v1" "fetch" (func $fetch (param i32 i32 i32 i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))

  ;; Names are in the first page, each at a multiple of 16. The rest is a buffer.
  (memory 65)
  (global $buffer i32 (i32.const 0x10000))
  (global $calls (mut i32) (i32.const 0))
  (data (i32.const 0x10) "arg/echo")
  (data (i32.const 0x20) "arg/replay")
  (data (i32.const 0x30) "arg/spin")
  (data (i32.const 0x40) "arg/branch")
  (data (i32.const 0x50) "arg/recurse")
  (data (i32.const 0x60) "arg/grow")
  (data (i32.const 0x70) "arg/flood")
  (data (i32.const 0x80) "arg/sleep")
  (data (i32.const 0x90) "arg/divide")
  (data (i32.const 0xa0) "arg/dump")
  (data (i32.const 0xb0) "arg/random")
  (data (i32.const 0xc0) "arg/fetch")
  (data (i32.const 0xd0) "file/in")
  (data (i32.const 0xe0) "name/in")
  (data (i32.const 0xf0) "http/status")
  (data (i32.const 0x100) "http/body")
  (data (i32.const 0x110) "http/error")

  (func $length (param $name i32) (result i32) (local $n i32)
    (loop $next
      (local.set $n (i32.add (local.get $n) (i32.const 1)))
      (br_if $next (i32.load8_u (i32.add (local.get $name) (local.get $n)))))
    (local.get $n))

  (func $has (param $name i32) (result i32)
    (i64.ge_s (call $size (local.get $name) (call $length (local.get $name))) (i64.const 0)))

  ;; Reads an input into the buffer, and returns its size.
  (func $load (param $name i32) (result i32)
    (call $read (local.get $name) (call $length (local.get $name)) (i64.const 0) (global.get $buffer) (i32.const 0x400000)))

  (func $write (param $from i32) (param $size i32)
    (loop $next
      (if (i32.gt_u (local.get $size) (i32.const 0x100000))
        (then
          (call $emit (i32.const 0x54) (local.get $from) (i32.const 0x100000))
          (local.set $from (i32.add (local.get $from) (i32.const 0x100000)))
          (local.set $size (i32.sub (local.get $size) (i32.const 0x100000)))
          (br $next))))
    (call $emit (i32.const 0x54) (local.get $from) (local.get $size)))

  (func $echo (param $name i32) (call $write (global.get $buffer) (call $load (local.get $name))))

  ;; Emits the frames that the file holds in their stream form.
  (func $replay (local $at i32) (local $end i32) (local $size i32)
    (local.set $at (global.get $buffer))
    (local.set $end (i32.add (local.get $at) (call $load (i32.const 0xd0))))
    (loop $next
      (if (i32.lt_u (local.get $at) (local.get $end))
        (then
          (local.set $size (i32.load offset=1 align=1 (local.get $at)))
          (call $emit (i32.load8_u (local.get $at)) (i32.add (local.get $at) (i32.const 5)) (local.get $size))
          (local.set $at (i32.add (local.get $at) (i32.add (local.get $size) (i32.const 5))))
          (br $next)))))

  ;; Takes 2^depth steps, with no loop and little stack.
  (func $branch (param $depth i32)
    (if (local.get $depth)
      (then
        (call $branch (i32.sub (local.get $depth) (i32.const 1)))
        (call $branch (i32.sub (local.get $depth) (i32.const 1))))))

  (func $recurse (call $recurse) (call $recurse))

  (func $grow
    (loop $next (br_if $next (i32.ge_s (memory.grow (i32.const 16)) (i32.const 0))))
    (unreachable))

  ;; Waits on the monotonic clock for centuries.
  (func $sleep
    (i32.store offset=16 (global.get $buffer) (i32.const 1))
    (i64.store offset=24 (global.get $buffer) (i64.const -1))
    (drop (call $poll (global.get $buffer) (i32.const 0x1000) (i32.const 1) (i32.const 0x2000))))

  (func $divide (param $by i32) (drop (i32.div_u (i32.const 1) (local.get $by))))

  (func $call (export "cordon_call_v1")
    (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
    (if (call $has (i32.const 0x10))
      (then (call $echo (i32.const 0x10)) (call $echo (i32.const 0xe0)) (call $echo (i32.const 0xd0))))
    (if (call $has (i32.const 0x20)) (then (call $replay)))
    (if (call $has (i32.const 0x30)) (then (loop $again (br $again))))
    (if (call $has (i32.const 0x40)) (then (call $branch (i32.const 100))))
    (if (call $has (i32.const 0x50)) (then (call $recurse)))
    (if (call $has (i32.const 0x60)) (then (call $grow)))
    (if (call $has (i32.const 0x70)) (then (loop $again (call $write (i32.const 0) (i32.const 0x10000)) (br $again))))
    (if (call $has (i32.const 0x80)) (then (call $sleep)))
    (if (call $has (i32.const 0x90)) (then (call $divide (i32.const 0))))
    ;; The number of calls that this instance has served, then the buffer and a newly grown page.
    (if (call $has (i32.const 0xa0))
      (then
        (i32.store8 (i32.const 0xffff) (global.get $calls))
        (drop (memory.grow (i32.const 1)))
        (call $write (i32.const 0xffff) (i32.const 0x410001))))
    (if (call $has (i32.const 0xb0))
      (then
        (drop (call $random (global.get $buffer) (i32.const 16)))
        (call $write (global.get $buffer) (i32.const 16))))
    (if (call $has (i32.const 0xc0))
      (then
        (call $fetch (global.get $buffer) (call $load (i32.const 0xc0)) (i32.const 0) (i32.const 0))
        (call $echo (i32.const 0xf0)) (call $echo (i32.const 0x100)) (call $echo (i32.const 0x110))))))
