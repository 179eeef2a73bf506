package pdfium

// These are the exports of PDFium that the parser uses. A uint32 is a handle, a size, or an address
// in PDFium's memory; an int32 is a count, an enumeration or a truth value.

//go:wasmimport pdfium malloc
func malloc(size uint32) uint32

//go:wasmimport pdfium free
func free(address uint32)

//go:wasmimport pdfium FPDF_InitLibrary
func initLibrary()

//go:wasmimport pdfium FPDF_LoadMemDocument64
func loadDocument(data, size, password uint32) uint32

//go:wasmimport pdfium FPDF_GetLastError
func lastError() uint32

//go:wasmimport pdfium FPDF_GetPageCount
func pageCount(document uint32) int32

//go:wasmimport pdfium FPDF_GetMetaText
func metaText(document, tag, into, size uint32) uint32

//go:wasmimport pdfium FPDF_GetFormType
func formType(document uint32) int32

//go:wasmimport pdfium FPDF_DocumentHasValidCrossReferenceTable
func hasValidIndex(document uint32) int32

//go:wasmimport pdfium FPDFDoc_GetAttachmentCount
func attachmentCount(document uint32) int32

//go:wasmimport pdfium FPDFDoc_GetAttachment
func attachmentAt(document uint32, index int32) uint32

//go:wasmimport pdfium FPDFAttachment_GetName
func attachmentName(attachment, into, size uint32) uint32

//go:wasmimport pdfium FPDFAttachment_GetFile
func attachmentFile(attachment, into, size, length uint32) int32

//go:wasmimport pdfium FPDFBookmark_GetFirstChild
func bookmarkChild(document, bookmark uint32) uint32

//go:wasmimport pdfium FPDFBookmark_GetNextSibling
func bookmarkSibling(document, bookmark uint32) uint32

//go:wasmimport pdfium FPDFBookmark_GetTitle
func bookmarkTitle(bookmark, into, size uint32) uint32

//go:wasmimport pdfium FPDFBookmark_GetDest
func bookmarkDestination(document, bookmark uint32) uint32

//go:wasmimport pdfium FPDFDest_GetDestPageIndex
func destinationPage(document, destination uint32) int32

//go:wasmimport pdfium FPDF_LoadPage
func loadPage(document uint32, index int32) uint32

//go:wasmimport pdfium FPDF_ClosePage
func closePage(page uint32)

//go:wasmimport pdfium FPDF_GetPageBoundingBox
func pageBox(page, rect uint32) int32

//go:wasmimport pdfium FPDFPage_GetRotation
func pageRotation(page uint32) int32

//go:wasmimport pdfium FPDFPage_CountObjects
func pageObjectCount(page uint32) int32

//go:wasmimport pdfium FPDFPage_GetObject
func pageObject(page uint32, index int32) uint32

//go:wasmimport pdfium FPDFFormObj_CountObjects
func formObjectCount(form uint32) int32

//go:wasmimport pdfium FPDFFormObj_GetObject
func formObject(form uint32, index int32) uint32

//go:wasmimport pdfium FPDFPageObj_GetType
func objectType(object uint32) int32

//go:wasmimport pdfium FPDFPageObj_GetMatrix
func objectMatrix(object, matrix uint32) int32

//go:wasmimport pdfium FPDFPageObj_GetBounds
func objectBounds(object, left, bottom, right, top uint32) int32

//go:wasmimport pdfium FPDFPageObj_GetFillColor
func objectFill(object, red, green, blue, alpha uint32) int32

//go:wasmimport pdfium FPDFPageObj_GetStrokeColor
func objectStroke(object, red, green, blue, alpha uint32) int32

//go:wasmimport pdfium FPDFPageObj_HasTransparency
func objectTransparent(object uint32) int32

//go:wasmimport pdfium FPDFPageObj_SetIsActive
func setObjectActive(object uint32, active int32) int32

//go:wasmimport pdfium FPDFPageObj_CountMarks
func markCount(object uint32) int32

//go:wasmimport pdfium FPDFPageObj_GetMark
func markAt(object uint32, index int32) uint32

//go:wasmimport pdfium FPDFPageObjMark_GetName
func markName(mark, into, size, length uint32) int32

//go:wasmimport pdfium FPDFPageObj_GetClipPath
func objectClip(object uint32) uint32

//go:wasmimport pdfium FPDFClipPath_CountPaths
func clipPathCount(clip uint32) int32

//go:wasmimport pdfium FPDFClipPath_CountPathSegments
func clipSegmentCount(clip uint32, path int32) int32

//go:wasmimport pdfium FPDFClipPath_GetPathSegment
func clipSegment(clip uint32, path, index int32) uint32

//go:wasmimport pdfium FPDFPath_GetDrawMode
func pathMode(path, fill, stroke uint32) int32

//go:wasmimport pdfium FPDFPath_CountSegments
func pathSegmentCount(path uint32) int32

//go:wasmimport pdfium FPDFPath_GetPathSegment
func pathSegment(path uint32, index int32) uint32

//go:wasmimport pdfium FPDFPathSegment_GetPoint
func segmentPoint(segment, x, y uint32) int32

//go:wasmimport pdfium FPDFPathSegment_GetType
func segmentType(segment uint32) int32

//go:wasmimport pdfium FPDFImageObj_GetImagePixelSize
func imageSize(image, width, height uint32) int32

//go:wasmimport pdfium FPDFTextObj_GetFontSize
func textSize(text, size uint32) int32

//go:wasmimport pdfium FPDFTextObj_GetTextRenderMode
func textMode(text uint32) int32

//go:wasmimport pdfium FPDFTextObj_SetTextRenderMode
func setTextMode(text uint32, mode int32) int32

//go:wasmimport pdfium FPDFPageObj_SetStrokeWidth
func setStrokeWidth(object uint32, width float32) int32

//go:wasmimport pdfium FPDFPageObj_Transform
func transformObject(object uint32, a, b, c, d, e, f float64)

//go:wasmimport pdfium FPDFTextObj_GetFont
func textFont(text uint32) uint32

//go:wasmimport pdfium FPDFFont_GetBaseFontName
func fontName(font, into, size uint32) uint32

//go:wasmimport pdfium FPDFFont_GetFlags
func fontFlags(font uint32) int32

//go:wasmimport pdfium FPDFFont_GetWeight
func fontWeight(font uint32) int32

//go:wasmimport pdfium FPDFFont_GetIsEmbedded
func fontEmbedded(font uint32) int32

//go:wasmimport pdfium FPDFText_LoadPage
func loadText(page uint32) uint32

//go:wasmimport pdfium FPDFText_ClosePage
func closeText(text uint32)

//go:wasmimport pdfium FPDFText_CountChars
func charCount(text uint32) int32

//go:wasmimport pdfium FPDFText_GetUnicode
func charCode(text uint32, index int32) int32

//go:wasmimport pdfium FPDFText_GetTextObject
func charObject(text uint32, index int32) uint32

//go:wasmimport pdfium FPDFText_IsGenerated
func charGenerated(text uint32, index int32) int32

//go:wasmimport pdfium FPDFText_IsHyphen
func charHyphen(text uint32, index int32) int32

//go:wasmimport pdfium FPDFText_HasUnicodeMapError
func charUnmapped(text uint32, index int32) int32

//go:wasmimport pdfium FPDFText_GetLooseCharBox
func charBox(text uint32, index int32, rect uint32) int32

//go:wasmimport pdfium FPDFText_GetCharOrigin
func charOrigin(text uint32, index int32, x, y uint32) int32

//go:wasmimport pdfium FPDFPage_GetAnnotCount
func annotationCount(page uint32) int32

//go:wasmimport pdfium FPDFPage_GetAnnot
func annotationAt(page uint32, index int32) uint32

//go:wasmimport pdfium FPDFPage_CloseAnnot
func closeAnnotation(annotation uint32)

//go:wasmimport pdfium FPDFAnnot_GetSubtype
func annotationType(annotation uint32) int32

//go:wasmimport pdfium FPDFAnnot_GetFlags
func annotationFlags(annotation uint32) int32

//go:wasmimport pdfium FPDFAnnot_GetRect
func annotationRect(annotation, rect uint32) int32

//go:wasmimport pdfium FPDFAnnot_GetStringValue
func annotationString(annotation, key, into, size uint32) uint32

//go:wasmimport pdfium FPDFAnnot_GetFileAttachment
func annotationFile(annotation uint32) uint32

//go:wasmimport pdfium FPDFAnnot_GetLink
func annotationLink(annotation uint32) uint32

//go:wasmimport pdfium FPDFAnnot_CountAttachmentPoints
func quadCount(annotation uint32) int32

//go:wasmimport pdfium FPDFAnnot_GetAttachmentPoints
func quadAt(annotation uint32, index int32, quad uint32) int32

//go:wasmimport pdfium FPDFLink_GetAction
func linkAction(link uint32) uint32

//go:wasmimport pdfium FPDFAction_GetURIPath
func actionURI(document, action, into, size uint32) uint32

//go:wasmimport pdfium FPDFDOC_InitFormFillEnvironment
func openForm(document, info uint32) uint32

//go:wasmimport pdfium FPDFAnnot_GetFormFieldType
func fieldType(form, annotation uint32) int32

//go:wasmimport pdfium FPDFAnnot_GetFormFieldFlags
func fieldFlags(form, annotation uint32) int32

//go:wasmimport pdfium FPDFAnnot_GetFormFieldValue
func fieldValue(form, annotation, into, size uint32) uint32

//go:wasmimport pdfium FPDFAnnot_GetOptionCount
func optionCount(form, annotation uint32) int32

//go:wasmimport pdfium FPDFAnnot_IsOptionSelected
func optionSelected(form, annotation uint32, index int32) int32

//go:wasmimport pdfium FPDFAnnot_GetOptionLabel
func optionLabel(form, annotation uint32, index int32, into, size uint32) uint32

//go:wasmimport pdfium FPDFBitmap_CreateEx
func createBitmap(width, height, format int32, pixels uint32, stride int32) uint32

//go:wasmimport pdfium FPDFBitmap_Destroy
func destroyBitmap(bitmap uint32)

//go:wasmimport pdfium FPDF_RenderPageBitmap
func renderPage(bitmap, page uint32, x, y, width, height, rotate, flags int32)

//go:wasmimport pdfium memset
func memset(address uint32, value int32, size uint32) uint32
