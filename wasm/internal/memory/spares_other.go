//go:build !linux

package memory

// spares keeps nothing here: only on Linux is a discarded page sure to be gone.
type spares struct{}

func (*spares) take(int64) []byte               { return nil }
func (*spares) discard(mapping []byte, _ int64) { release(mapping) }
func (*spares) close()                          {}
