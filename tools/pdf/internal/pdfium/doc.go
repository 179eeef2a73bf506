// Package pdfium reads a PDF file into plain page data, with PDFium's Wasm build.
//
// PDFium is a library module with a memory of its own, so the package builds for wasip1 alone. Calls
// into it are cheap, but each copy between the two memories goes through the host. Results are
// therefore gathered in a scratch area on PDFium's side and fetched together.
//
// An instance serves one call and is then destroyed, so only what grows with the file is freed.
package pdfium
