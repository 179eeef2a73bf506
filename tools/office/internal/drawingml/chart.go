package drawingml

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// maxSeries is how many series share a table. Excel allows a chart 255.
const maxSeries = 255

// points holds the values that a chart caches for a range of cells, by index.
type points map[int]string

type series struct {
	name                      string
	categories, values, sizes points
}

type chart struct {
	title    string
	axes     []string
	series   []series
	from1904 bool
}

// WriteChart writes the chart in a part as its title and a table of its cached data.
func (r *Reader) WriteChart(part string) {
	if part == "" {
		return
	}
	var c chart
	r.Package.ReadOptional(part, func(s *xmlscan.Scanner) {
		for s.Descendant(1) {
			switch string(s.Name()) {
			case "date1904":
				c.from1904 = !opc.False(s.Attr("val"))
			case "title":
				if s.Depth() == 3 {
					c.title = r.readTitle(s)
				} else if title := r.readTitle(s); title != "" {
					c.axes = append(c.axes, title)
				}
			case "ser":
				if r.ChartTitlesOnly {
					s.Skip()
				} else {
					c.readSeries(s)
				}
			case "extLst": // It holds the series that a filter hides.
				s.Skip()
			}
		}
	})
	c.write(r.W)
}

func (r *Reader) readTitle(s *xmlscan.Scanner) (title string) {
	for depth := s.Depth(); s.Descendant(depth); {
		if s.Is("rich") {
			text := r.ReadText(s)
			title = r.Plain(&text)
		} else if s.Is("v") {
			title = string(s.AppendText(nil))
		}
	}
	return title
}

func (c *chart) readSeries(s *xmlscan.Scanner) {
	var out series
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "tx":
			out.name = c.readPoints(s)[0]
		case "cat", "xVal":
			out.categories = c.readPoints(s)
		case "val", "yVal":
			out.values = c.readPoints(s)
		case "bubbleSize":
			out.sizes = c.readPoints(s)
		}
	}
	out.name = cmp.Or(out.name, "Series "+strconv.Itoa(len(c.series)+1))
	if c.series = append(c.series, out); out.sizes != nil {
		c.series = append(c.series, series{name: out.name + " (size)", categories: out.categories, values: out.sizes})
	}
}

func (c *chart) readPoints(s *xmlscan.Scanner) points {
	out, index, numeric := points{}, 0, false
	var format *numfmt.Format
	for depth := s.Depth(); s.Descendant(depth); {
		switch string(s.Name()) {
		case "numCache", "numLit":
			numeric = true
		case "formatCode":
			// Other formats would only round the data.
			if code := string(s.AppendText(nil)); strings.Contains(code, "%") || numfmt.Parse(code).IsDate() {
				format = numfmt.Parse(code)
			}
		case "pt":
			index = s.Int("idx", 0)
		case "v":
			text := s.AppendText(nil)
			if value, err := strconv.ParseFloat(string(text), 64); numeric && err == nil {
				text, _ = format.Append(text[:0], value, c.from1904)
			}
			// The levels of a category come from the inside out.
			if inner, ok := out[index]; ok && len(inner) < 1024 {
				text = append(append(text, " / "...), inner...)
			}
			out[index] = string(text)
		case "extLst":
			s.Skip()
		}
	}
	return out
}

func (c *chart) write(w *output.Writer) {
	if role.Caption(w, strings.TrimSuffix("Chart: "+c.title, ": ")); c.axes != nil {
		w.Text(" (axes: " + strings.Join(c.axes, "; ") + ")")
	}
	if !slices.ContainsFunc(c.series, func(s series) bool { return len(s.values) > 0 }) {
		w.Omit("charts, apart from their titles")
		return
	}
	// Series share a table while they share their categories.
	for rest := c.series; len(rest) > 0; {
		n := 1
		for n < min(len(rest), maxSeries) && (rest[n].categories == nil || maps.Equal(rest[n].categories, rest[0].categories)) {
			n++
		}
		writeSeries(w, rest[:n])
		rest = rest[n:]
	}
}

func writeSeries(w *output.Writer, all []series) {
	indexes := slices.Collect(maps.Keys(all[0].categories))
	w.BeginTable(0)
	w.TextRow([][]byte{[]byte("Category")})
	for _, s := range all {
		w.TextCell([]byte(s.name))
		indexes = slices.AppendSeq(indexes, maps.Keys(s.values))
	}
	slices.Sort(indexes)
	for _, i := range slices.Compact(indexes) {
		category := all[0].categories[i]
		if len(all[0].categories) == 0 {
			category = strconv.Itoa(i + 1)
		}
		w.TextRow([][]byte{[]byte(category)})
		for _, s := range all {
			w.TextCell([]byte(s.values[i]))
		}
	}
	w.EndTable()
}
