package wire

// The frames of a tool's reply. Where a payload has several fields, NUL bytes separate them, and
// numbers are decimal text.
const (
	// Text is the next piece of the result's text.
	Text Kind = 'T'
	// Value is the next piece of the result's JSON value.
	Value Kind = 'V'
	// Warning names something that was left out or guessed.
	Warning Kind = 'W'
	// Progress has the fields done, total (0 when unknown) and message.
	Progress Kind = 'P'
	// Property has the fields name and value. It describes the document: see the Property constants.
	Property Kind = 'I'
	// Section has the fields kind, number and title. It marks the current end of the text.
	Section Kind = 'S'
	// File has an output file's name. Data frames follow.
	File Kind = 'F'
	// Attachment has the name of an embedded document, which the host converts in another sandbox
	// and places at the current end of the text. Data frames follow.
	Attachment Kind = 'A'
	// Scan has a label such as "page 2". Data frames follow with a picture, whose text the host
	// reads with a native tool and places at the current end of the text.
	Scan Kind = 'N'
	// Data is the next piece of the latest File, Attachment or Scan.
	Data Kind = 'D'
	// Failure has the fields code and message. It voids the rest of the reply.
	Failure Kind = 'E'
)

// The codes of a Failure frame. A tool cannot claim those that only the host can know to be true.
const (
	CodeInvalidInput  = "invalid_input"
	CodeUnsupported   = "unsupported"
	CodeLimitExceeded = "limit_exceeded"
	CodeToolFailed    = "tool_failed"
	// CodeNeedsNative asks for the tool's native form, on a higher tier.
	CodeNeedsNative = "needs_native"
	// CodeUnrecognized passes the file on to the next parser.
	CodeUnrecognized = "unrecognized"
)

// The names in a Property frame that the host passes on. The counts are of the whole document,
// whatever was selected.
const (
	PropertyFormat = "format"
	PropertyTitle  = "title"
	PropertyAuthor = "author"
	PropertyPages  = "pages"
	PropertySheets = "sheets"
	PropertySlides = "slides"
)

// The names in a Property frame that the host acts on.
const (
	// PropertyUnreadPages counts the selected pages that have an [UnreadMark] in place of their text.
	PropertyUnreadPages = "unread_pages"
	// PropertyWrapper, with any value, says that the reply's one Attachment is the document itself.
	PropertyWrapper = "wrapper"
)

// The kinds of a Section frame. A heading's number is its level; the others count from 1.
const (
	SectionHeading = "heading"
	SectionPage    = "page"
	SectionSheet   = "sheet"
	SectionSlide   = "slide"
	SectionChapter = "chapter"
)

// DescribeArgument is the argument with which `cordon tool build` asks a module for its
// [Description]. No manifest can declare that name, so no caller can send it.
const DescribeArgument = "cordon.describe"
