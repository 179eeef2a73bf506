package bench

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/inert"
)

// The chart's layout, in pixels.
const (
	chartWidth          = 860
	plotLeft, plotRight = 260, 770
	plotTop, rowHeight  = 72, 19
)

var colours = map[string]string{noSandbox: "#666", "wasm": "#0072b2", "container": "#007a59", "gvisor": "#b36b00", "microvm": "#a8407d"}

// SVG returns a chart of the median times, on a log scale. It has its own background, so that it
// reads on a dark page too.
func (r *Report) SVG() string {
	// The scale runs over whole powers of ten, in milliseconds, from a microsecond at the least.
	low, high := 0.0, 1.0
	power := func(ms float64) float64 { return max(math.Log10(ms), -3) }
	for _, row := range r.Rows {
		for _, s := range row.starts() {
			low, high = min(low, math.Floor(power(s.P50))), max(high, math.Ceil(power(s.P50)))
		}
	}
	place := func(power float64) float64 { return plotLeft + (power-low)/(high-low)*(plotRight-plotLeft) }

	var marks strings.Builder
	text := func(x float64, y int, attributes, content string) {
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(inert.Line(content))) // A Builder never fails.
		fmt.Fprintf(&marks, `<text x="%.0f" y="%d" %s>%s</text>`+"\n", x, y+4, attributes, &escaped)
	}
	dot := func(x float64, y int, colour, fill string) {
		fmt.Fprintf(&marks, `<circle cx="%.1f" cy="%d" r="4.5" stroke="%s" stroke-width="2" fill="%s"/>`+"\n", x, y, colour, fill)
	}
	text(16, 22, `font-size="15" font-weight="bold"`, "Median time from call to reply, each call in a fresh sandbox")
	dot(plotRight-90, 22, "#222", "#222")
	text(plotRight-80, 22, "", "pooled")
	dot(plotRight-20, 22, "#222", "#fff")
	text(plotRight-10, 22, "", "cold")

	y := plotTop - rowHeight
	for i, row := range r.Rows {
		if y += rowHeight; i == 0 || r.Rows[i-1].Work != row.Work {
			y += 10
			text(16, y, `font-weight="bold"`, fmt.Sprintf("%.14s", row.Work))
		}
		colour, starts := colours[row.Tier], row.starts()
		text(plotLeft-16, y, `text-anchor="end" fill="`+colour+`"`, strings.Replace(row.label(), noSandbox, "no sandbox", 1))
		if len(starts) == 0 {
			text(plotLeft, y, `fill="#666"`, "not measured")
			continue
		}
		from, to := place(power(starts[0].P50)), place(power(starts[len(starts)-1].P50))
		fmt.Fprintf(&marks, `<path d="M%.1f %dH%.1f" stroke="%s" stroke-width="2" opacity=".4"/>`+"\n", from, y, to, colour)
		for _, s := range starts {
			dot(place(power(s.P50)), y, colour, map[string]string{"cold": "#fff", "pooled": colour}[s.name])
		}
		if row.Pooled != nil {
			text(max(from, to)+10, y, `font-size="11" fill="`+colour+`"`, rounded(row.Pooled.P50)+" ms")
		}
	}
	var grid string
	for p := low; p <= high; p++ {
		grid += fmt.Sprintf(`<path d="M%.1f %dV%d" stroke="#e2e2e2"/>`+"\n", place(p), plotTop-6, y+12)
		text(place(p), plotTop-16, `text-anchor="middle" fill="#666"`, time.Duration(math.Round(math.Pow(10, p+6))).String())
	}
	y += 12
	for _, tier := range r.Tiers {
		if tier.Missing != "" {
			y += rowHeight
			text(16, y, `font-size="11" fill="#666"`, fmt.Sprintf("%s is missing: %.120s", tier.Tier, tier.Missing))
		}
	}
	y += rowHeight
	text(16, y, `font-size="11" fill="#666"`, "Log scale; labels give the pooled time. "+r.Machine.String())
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">`+
		"\n<title>The cost of each tier</title>\n"+`<rect width="100%%" height="100%%" fill="#fff"/>`+"\n%s%s</svg>\n", chartWidth, y+18, grid, &marks)
}
