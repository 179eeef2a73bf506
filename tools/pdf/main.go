// Command pdf is the parser of PDF files. It runs as a Wasm module, with PDFium as its library.
//
// PDFium (internal/pdfium) says what each page draws, internal/sight takes out what a reader would
// not see, and internal/layout finds the structure of the rest.
package main

func main() {}
