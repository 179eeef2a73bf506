//go:build !linux && !darwin

package memory

import "os"

func store([]byte) *os.File { return nil }

func (*Image) reserve(int64) []byte { return nil }

func release([]byte) {}
