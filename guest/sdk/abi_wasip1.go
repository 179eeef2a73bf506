package sdk

import (
	"unsafe"

	"github.com/cordon/cordon/guest/wire"
)

//go:wasmimport cordon_v1 size
//go:noescape
func hostSize(name string) int64

//go:wasmimport cordon_v1 read
//go:noescape
func hostRead(name string, offset int64, into *byte, size uint32) uint32

//go:wasmimport cordon_v1 emit
//go:noescape
func hostEmit(kind uint32, payload *byte, size uint32)

//go:wasmimport cordon_v1 fetch
//go:noescape
func hostFetch(head *byte, headSize uint32, body *byte, bodySize uint32)

type imports struct{}

func (imports) Size(name string) int64 { return hostSize(name) }

func (imports) Read(name string, offset int64, into []byte) int {
	return int(hostRead(name, offset, unsafe.SliceData(into), uint32(len(into))))
}

func (imports) Emit(kind wire.Kind, payload []byte) {
	hostEmit(uint32(kind), unsafe.SliceData(payload), uint32(len(payload)))
}

func (imports) Fetch(head, body []byte) {
	hostFetch(unsafe.SliceData(head), uint32(len(head)), unsafe.SliceData(body), uint32(len(body)))
}

//go:wasmexport cordon_call_v1
func serve() { Run(NewCall(imports{}), registered) }

// The linter does not count an export as a use.
var _ = serve
