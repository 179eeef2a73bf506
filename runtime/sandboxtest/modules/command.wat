;; A WASI command. It writes its arguments to stderr, copies stdin to stdout and /in/a to /out/b,
;; and exits with status 3.
(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args_sizes (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))

  ;; At 0 is an iovec for the second page, and at 8 a result.
  (memory (export "memory") 2)
  (data (i32.const 0) "\00\00\01\00")
  (data (i32.const 0x10) "in/a")
  (data (i32.const 0x20) "out/b")

  (func $must (param $errno i32) (if (local.get $errno) (then (unreachable))))

  (func $open (param $path i32) (param $size i32) (param $flags i32) (param $rights i64) (result i32)
    (call $must (call $path_open (i32.const 3) (i32.const 0) (local.get $path) (local.get $size) (local.get $flags)
      (local.get $rights) (i64.const 0) (i32.const 0) (i32.const 8)))
    (i32.load (i32.const 8)))

  ;; Writes as many bytes as the latest result says.
  (func $flush (param $to i32)
    (i32.store (i32.const 4) (i32.load (i32.const 8)))
    (call $must (call $write (local.get $to) (i32.const 0) (i32.const 1) (i32.const 8))))

  (func $copy (param $from i32) (param $to i32)
    (loop $next
      (i32.store (i32.const 4) (i32.const 0x10000))
      (call $must (call $read (local.get $from) (i32.const 0) (i32.const 1) (i32.const 8)))
      (call $flush (local.get $to))
      (br_if $next (i32.load (i32.const 8)))))

  (func $start (export "_start")
    (call $must (call $args_sizes (i32.const 12) (i32.const 8)))
    (call $must (call $args (i32.const 0x100) (i32.const 0x10000)))
    (call $flush (i32.const 2))
    (call $copy (i32.const 0) (i32.const 1))
    (call $copy
      (call $open (i32.const 0x10) (i32.const 4) (i32.const 0) (i64.const 2))
      (call $open (i32.const 0x20) (i32.const 5) (i32.const 1) (i64.const 64)))
    (call $exit (i32.const 3))))
