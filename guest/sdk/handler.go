package sdk

// Handler serves one call.
type Handler func(*Call) error

var registered Handler

// Handle makes handler the module's tool. Call it once, from init.
func Handle(handler Handler) { registered = handler }

// Registered returns the module's tool, for tests.
func Registered() Handler { return registered }

// Document is what parse_document hands to a parser.
type Document struct {
	*Input
	// Select picks pages, slides, chapters or sheets, such as "1-3,7" or "Summary". Empty is all.
	Select string
	// Password opens an encrypted file.
	Password string
	// IncludeHidden keeps text that a reader would not see.
	IncludeHidden bool
	// MainContent leaves out a web page's navigation, sidebars and footers.
	MainContent bool
}

// DocumentKey is the file argument that holds a parser's document.
const DocumentKey File = "document"

// Parser returns the handler for a tool that turns a document into Markdown.
func Parser(parse func(*Call, *Document) error) Handler {
	return func(call *Call) error {
		input, err := call.Open(DocumentKey)
		if err != nil {
			return err
		}
		return parse(call, &Document{
			Input:         input,
			Select:        call.Arg("select"),
			Password:      call.Arg("password"),
			IncludeHidden: call.Arg("include_hidden") == "true",
			MainContent:   call.Arg("main_content") == "true",
		})
	}
}
