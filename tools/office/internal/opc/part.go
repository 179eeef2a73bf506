package opc

import (
	"bytes"
	"path"
	"strings"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/output"
)

// Relationship points from one part to another, or to something outside that is never fetched.
type Relationship struct {
	// Kind is the last step of the type's URI, which strict and transitional files share.
	Kind string
	// Part names the target within the package. It is empty for an external one, which has a URL.
	Part, URL string
}

// Part is a part's name and relationships.
type Part struct {
	Name  string
	Links []Relationship
	byID  map[string]int
}

// Part reads the relationships of a part. The empty name stands for the package itself.
func (p *Package) Part(name string) *Part {
	part := &Part{Name: name}
	folder, base := path.Split(name)
	list := folder + "_rels/" + base + ".rels"
	if !p.Has(list) {
		return part
	}
	part.byID = map[string]int{}
	p.ReadOptional(list, func(s *xmlscan.Scanner) {
		for s.Child(1) {
			kind, target := s.Attr("Type"), string(s.Attr("Target"))
			link := Relationship{Kind: string(kind[bytes.LastIndexByte(kind, '/')+1:])}
			if string(s.Attr("TargetMode")) == "External" {
				link.URL = target
			} else if target = strings.ReplaceAll(target, `\`, "/"); strings.HasPrefix(target, "/") {
				link.Part = path.Clean(target)[1:]
			} else {
				link.Part = path.Clean("/" + folder + target)[1:]
			}
			part.byID[string(s.Attr("Id"))] = len(part.Links)
			part.Links = append(part.Links, link)
		}
	})
	return part
}

// Related returns the name of the first part of a kind that this one points to, or "".
func (p *Part) Related(kind string) string {
	for _, link := range p.Links {
		if link.Kind == kind {
			return link.Part
		}
	}
	return ""
}

// Link returns the relationship that an attribute such as r:id names, or the zero value.
func (p *Part) Link(s *xmlscan.Scanner, attribute string) Relationship {
	return p.ByID(s.AttrIn("/relationships", attribute))
}

// ByID returns the relationship with an id, or the zero value.
func (p *Part) ByID(id []byte) Relationship {
	if i, ok := p.byID[string(id)]; ok {
		return p.Links[i]
	}
	return Relationship{}
}

// Describe sets the title and the author from a part that has them in Dublin Core.
func (p *Package) Describe(w *output.Writer, name string) {
	p.ReadOptional(name, func(s *xmlscan.Scanner) {
		for s.Child(1) {
			switch string(s.Name()) {
			case "title":
				w.SetProperty(wire.PropertyTitle, string(s.AppendText(nil)))
			case "creator":
				w.SetProperty(wire.PropertyAuthor, string(s.AppendText(nil)))
			}
		}
	})
}

// True reports whether an attribute's value means yes.
func True(value []byte) bool {
	return string(value) == "1" || string(value) == "true" || string(value) == "on"
}

// False reports whether an attribute's value means no. An absent one is neither true nor false.
func False(value []byte) bool {
	return string(value) == "0" || string(value) == "false" || string(value) == "off"
}

// understood holds the ends of the extension namespaces whose content the converters read.
var understood = [...]string{
	"/wordprocessingShape", "/wordprocessingGroup", "/wordprocessingCanvas", "/wordprocessingDrawing",
	"/2010/wordml", "/drawing/2010/main", ":vml",
}

// Choose moves from the start of an mc:AlternateContent element into the one branch to read, and
// reports whether there is one. The branches say the same thing in different vocabularies.
func Choose(s *xmlscan.Scanner) bool {
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("Fallback") {
			return true
		}
		prefix, _, _ := bytes.Cut(s.Attr("Requires"), []byte(" "))
		space := s.Resolve(prefix)
		for _, suffix := range understood {
			if bytes.HasSuffix(space, []byte(suffix)) {
				return true
			}
		}
	}
	return false
}
