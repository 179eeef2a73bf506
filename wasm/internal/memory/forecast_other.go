//go:build !linux

package memory

// forecast does nothing here: only Linux tells which pages were written.
type forecast struct{}

func (*forecast) prepare([]byte) (watch bool) { return false }
func (*forecast) learn([]byte)                {}
