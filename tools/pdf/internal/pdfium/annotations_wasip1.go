package pdfium

import (
	"strings"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// The annotation subtypes that get a treatment of their own.
const (
	typeLink     = 2
	typeFreeText = 3
	typePopup    = 16
	typeFile     = 17
	typeWidget   = 20
)

func (d *Document) readAnnotations() {
	const hiddenFlags = 1<<1 | 1<<5 // Hidden and NoView
	c := &d.current
	for i := range annotationCount(c.handle) {
		annotation := annotationAt(c.handle, i)
		var rect page.Box
		if annotationRect(annotation, scratch) != 0 {
			fetch(&rect)
		}
		box := c.view.box(&rect)
		hidden := annotationFlags(annotation)&hiddenFlags != 0
		switch kind := annotationType(annotation); kind {
		case typeLink:
			d.readLink(annotation, box)
		case typeWidget, typeFreeText:
			text := stringOf(annotation, keyContents)
			if kind == typeWidget {
				text = d.fieldText(annotation)
			}
			if strings.TrimSpace(text) != "" {
				c.Fields = append(c.Fields, page.Field{Box: box, Text: text, Hidden: hidden})
			}
		case typeFile:
			c.Files = append(c.Files, embedded(annotationFile(annotation), hidden))
		case typePopup: // It repeats its parent's text.
		default:
			if text := oneLine(stringOf(annotation, keyContents)); text != "" {
				c.Comments = append(c.Comments, page.Comment{Author: oneLine(stringOf(annotation, keyName)), Text: text, Hidden: hidden})
			}
		}
		closeAnnotation(annotation)
	}
}

func stringOf(annotation, key uint32) string {
	return wideString(func(into, size uint32) uint32 { return annotationString(annotation, key, into, size) })
}

func (d *Document) readLink(annotation uint32, box page.Box) {
	c := &d.current
	action := linkAction(annotationLink(annotation))
	url := strings.TrimSpace(byteString(func(into, size uint32) uint32 { return actionURI(d.handle, action, into, size) }))
	if url == "" {
		return
	}
	// A link that wraps has one quadrilateral for each line.
	if quads := quadCount(annotation); quads > 1 && quads <= 16 {
		for i := range quads {
			quadAt(annotation, i, scratch)
			fetchSlice(scratch, points[:4])
			quad := around(points[:4])
			c.Links = append(c.Links, page.Link{Box: c.view.box(&quad), URL: url})
		}
		return
	}
	c.Links = append(c.Links, page.Link{Box: box, URL: url})
}

// fieldText returns what a form field shows.
func (d *Document) fieldText(widget uint32) string {
	const checkBox, radioButton, comboBox, listBox, textField, unknown = 2, 3, 4, 5, 6, -1
	const passwordFlag = 1 << 13
	if d.form == 0 {
		// Version 1 of the callback table, with no callbacks.
		info := make([]byte, 256)
		info[0] = 1
		d.form = openForm(d.handle, store(info))
	}
	value := func() string {
		return wideString(func(into, size uint32) uint32 { return fieldValue(d.form, widget, into, size) })
	}
	switch kind := fieldType(d.form, widget); kind {
	case checkBox, radioButton:
		// FPDFAnnot_IsChecked needs a viewer's callbacks, and without them always says no.
		state := stringOf(widget, keyState)
		if state == "" && kind == checkBox {
			state = value()
		}
		return tick(state)
	case comboBox, listBox:
		var chosen []string
		for i := range min(optionCount(d.form, widget), 1000) {
			if optionSelected(d.form, widget, i) != 0 {
				chosen = append(chosen, wideString(func(into, size uint32) uint32 { return optionLabel(d.form, widget, i, into, size) }))
			}
		}
		if len(chosen) > 0 {
			return strings.Join(chosen, ", ")
		}
		return value()
	case textField:
		if fieldFlags(d.form, widget)&passwordFlag == 0 {
			return value()
		}
	case unknown:
		// Merging files often loses the form and keeps its widgets.
		if state := stringOf(widget, keyState); state != "" {
			return tick(state)
		}
		return stringOf(widget, keyValue)
	}
	return ""
}

func tick(state string) string {
	if state != "" && state != "Off" {
		return "☑"
	}
	return "☐"
}
