package wasmbin

import (
	"fmt"
	"unicode/utf8"
)

// reader consumes bytes. After its first error it has none left, and returns zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
	r.data = nil
}

func (r *reader) byte() byte {
	if len(r.data) == 0 {
		r.fail("it ends too soon")
		return 0
	}
	b := r.data[0]
	r.data = r.data[1:]
	return b
}

func (r *reader) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(r.data)) {
		r.fail("it ends too soon")
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) u32() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.fail("a number is too large")
			return 0
		}
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

func (r *reader) signed(bits int) int64 {
	var value int64
	for shift := 0; shift < bits; shift += 7 {
		b := r.byte()
		value |= int64(b&0x7f) << shift
		if b >= 0x80 {
			continue
		}
		if unused := 64 - shift - 7; unused > 0 {
			value = value << unused >> unused
		} else if b != 0 && b != 0x7f {
			break
		}
		if value<<(64-bits)>>(64-bits) != value {
			break
		}
		return value
	}
	r.fail("a number is too large")
	return 0
}

// index reads a number that must be below count.
func (r *reader) index(what string, count int) uint32 {
	index := r.u32()
	if int64(index) >= int64(count) {
		r.fail("%s %d does not exist", what, index)
		return 0
	}
	return index
}

func (r *reader) name() string {
	name := r.bytes(r.u32())
	if !utf8.Valid(name) {
		r.fail("a name is not UTF-8")
	}
	return string(name)
}

func (r *reader) valueType() Type {
	switch t := r.byte(); t {
	case I32, I64, F32, F64, V128, FuncRef, ExternRef, ExnRef:
		return t
	default:
		r.fail("the type %#x is not supported (typed references and garbage collection are off)", t)
		return I32
	}
}

func (r *reader) limits() Limits {
	flags := r.byte()
	if flags > 1 {
		r.fail("shared and 64-bit memories are not supported: build for wasm32 without threads")
	}
	limits := Limits{Min: r.u32(), HasMax: flags == 1}
	if limits.HasMax {
		if limits.Max = r.u32(); limits.Max < limits.Min {
			r.fail("a maximum size is below its minimum")
		}
	}
	return limits
}

// vector reads a count of at most limit, then that many items.
func vector[T any](r *reader, what string, limit int, item func() T) []T {
	count := r.u32()
	if int64(count) > int64(limit) {
		r.fail("it has %d %s, and the limit is %d", count, what, limit)
		return nil
	}
	items := make([]T, 0, min(int(count), len(r.data), 1<<16))
	for ; count > 0 && r.err == nil; count-- {
		items = append(items, item())
	}
	return items
}
