package grid

// results tells a formula's result from what a library saves in place of one, which is 0 or nothing.
type results struct {
	// Stale is set if the file says that its formulas are yet to be calculated, or is from a program
	// that may not calculate.
	Stale bool
	// Calculated is set once a formula has a result that no library saves unasked. The program that
	// wrote the sheet did calculate it, then, and its zeros are real.
	Calculated bool
	doubted    []doubted
}

// doubted is a formula's cell in both of the forms that it may take.
type doubted struct {
	result, formula packed
	// hidden is set if the result is a 0 that its format hides.
	hidden bool
}

// Uncalculated adds a formula that has no result. Its text starts with "=", or is empty if it is not known.
func (g *Sheet) Uncalculated(row, column int, formula []byte, style *Style) {
	g.addFormula(row, column, formula, style)
	g.warnUncalculated()
}

func (g *Sheet) warnUncalculated() {
	g.w.Warn("some formulas have no saved result, and show as written or as \"" + noResult + "\"; open and save the workbook in a spreadsheet program")
}

const noResult = "(not calculated)"

func (g *Sheet) addFormula(row, column int, formula []byte, style *Style) packed {
	if len(formula) <= len("=") {
		formula = []byte(noResult)
	}
	cell := g.add(row, column, formula, isNumber)
	if style.suspect {
		g.inspect(cell, nil, style.format.Ink(1), style)
	}
	return cell
}

// Zero adds a formula whose saved result is 0, which stands unless the sheet turns out stale and not calculated.
func (g *Sheet) Zero(row, column int, formula []byte, style *Style) {
	var d doubted
	g.scratch, d.hidden = style.format.Append(g.scratch[:0], 0, g.From1904)
	if d.result = g.add(row, column, g.scratch, isNumber); style.suspect {
		g.inspect(d.result, nil, style.format.Ink(0), style)
	}
	d.formula = g.addFormula(row, column, formula, style)
	g.doubted, g.size = append(g.doubted, d), g.size+pendingSize
}

// Empty is Zero for a formula of unknown text whose saved result is an empty string.
func (g *Sheet) Empty(row, column int, style *Style) {
	g.doubted, g.size = append(g.doubted, doubted{formula: g.addFormula(row, column, nil, style)}), g.size+pendingSize
}

func (g *Sheet) settleResults() {
	standIns := g.Stale && !g.Calculated
	for _, d := range g.doubted {
		if !standIns {
			d.formula.drop()
		}
		if standIns || d.hidden && g.w.OmitHidden(formatHides) {
			d.result.drop()
		}
	}
	if standIns && len(g.doubted) > 0 {
		g.warnUncalculated()
	}
}
