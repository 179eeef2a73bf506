package pdfium

import (
	"unicode/utf16"
	"unsafe"
)

const library = "pdfium"

//go:wasmimport cordon_v1 library_write
//go:noescape
func libraryWrite(library string, address uint32, from *byte, size uint32)

//go:wasmimport cordon_v1 library_read
//go:noescape
func libraryRead(library string, address uint32, into unsafe.Pointer, size uint32)

//go:wasmimport cordon_v1 library_load
//go:noescape
func libraryLoad(library string, address uint32, input string, offset int64, size uint32) uint32

const (
	scratchSize = 32 << 10
	// maxString bounds one title, address, field value or comment, in bytes of UTF-16.
	maxString = 4 << 20
)

// scratch is the address where PDFium leaves the results of calls.
var scratch uint32

// The addresses of constant strings.
var keyTitle, keyAuthor, keyContents, keyName, keyValue, keyState uint32

func init() {
	initLibrary()
	scratch = malloc(scratchSize)
	keyTitle, keyAuthor, keyContents = cString("Title"), cString("Author"), cString("Contents")
	keyName, keyValue, keyState = cString("T"), cString("V"), cString("AS")
	warmUp()
}

// store copies data into a new block of PDFium's memory. The address is 0 when there is no room.
func store(data []byte) uint32 {
	address := malloc(uint32(len(data)))
	if address != 0 {
		libraryWrite(library, address, unsafe.SliceData(data), uint32(len(data)))
	}
	return address
}

func cString(text string) uint32 { return store(append([]byte(text), 0)) }

// fetch fills a value that holds no pointers from the start of the scratch area.
func fetch[T any](into *T) {
	libraryRead(library, scratch, unsafe.Pointer(into), uint32(unsafe.Sizeof(*into)))
}

// fetchSlice fills a slice of values that hold no pointers.
func fetchSlice[T any](address uint32, into []T) {
	if len(into) > 0 {
		libraryRead(library, address, unsafe.Pointer(&into[0]), uint32(len(into))*uint32(unsafe.Sizeof(into[0])))
	}
}

// getter is the form of PDFium's string functions: it returns the size in bytes, terminator
// included, and writes the string only if it fits.
type getter func(into, size uint32) uint32

// terminated returns the string that get yields, without its terminator.
func terminated[T byte | uint16](get getter) []T {
	unit := uint32(unsafe.Sizeof(T(0)))
	address, size := scratch, get(scratch, scratchSize)
	if size <= unit || size > maxString {
		return nil
	}
	if size > scratchSize {
		if address = malloc(size); address == 0 {
			return nil
		}
		defer free(address)
		get(address, size)
	}
	text := make([]T, size/unit-1)
	fetchSlice(address, text)
	return text
}

func wideString(get getter) string { return string(utf16.Decode(terminated[uint16](get))) }

func byteString(get getter) string { return string(terminated[byte](get)) }
