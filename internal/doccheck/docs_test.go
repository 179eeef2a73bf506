// Package doccheck tests that the docs agree with the code.
package doccheck

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime/config"
	"github.com/cordon/cordon/runtime/manifest"
)

// read returns the repository's files that end in a suffix, by path, and their contents joined.
func read(t *testing.T, suffix string) (files map[string]string, all string) {
	t.Chdir(testenv.Repo(t))
	files = map[string]string{}
	if err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && len(path) > 1 && path[0] == '.' {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, suffix) {
			return err
		}
		content, err := os.ReadFile(path)
		files[path], all = string(content), all+string(content)
		return err
	}); err != nil || len(files) == 0 {
		t.Fatalf("no %s file: %v", suffix, err)
	}
	return files, all
}

func TestWhatTheDocsNameExists(t *testing.T) {
	pages, _ := read(t, ".md")
	_, code := read(t, ".go")
	for path, page := range pages {
		for pattern, exists := range map[string]func(string) bool{
			"`((?:Test|Fuzz|Benchmark)[A-Z]\\w+)`":                     func(name string) bool { return strings.Contains(code, "func "+name+"(") },
			"`(?:Module|Command|Isolation|Limits|Python|Node)/(\\w+)`": func(name string) bool { return strings.Contains(code, `{"`+name+`", `) },
			"`(\\w+/[\\w/]+\\.go)`": func(file string) bool {
				_, err := os.Stat(file)
				return err == nil
			},
			`\]\(([\w./-]+\.\w+(?:#[\w-]+)?)\)`: func(link string) bool {
				file, anchor, _ := strings.Cut(link, "#")
				content, err := os.ReadFile(filepath.Join(filepath.Dir(path), file))
				slugs := strings.NewReplacer(" ", "-", ".", "").Replace(strings.ToLower(string(content)))
				return err == nil && (anchor == "" || strings.Contains(slugs, "#-"+anchor+"\n"))
			},
		} {
			for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
				if !exists(match[1]) {
					t.Errorf("%s names %s, which does not exist", path, match[1])
				}
			}
		}
		if name, isDoc := strings.CutPrefix(path, "docs/"); isDoc && !strings.Contains(pages["README.md"], "(docs/"+name+")") {
			t.Errorf("the README does not link to %s", path)
		}
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	_, docs := read(t, ".md")
	var visit func(reflect.Type)
	visit = func(kind reflect.Type) {
		switch kind.Kind() {
		case reflect.Map, reflect.Slice, reflect.Pointer:
			visit(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
				if key != "" && key != "-" && !regexp.MustCompile("(?m)(^|[`.[])"+key+"([`.\\]]| =)").MatchString(docs) {
					t.Errorf("no page has the key %s of %s", key, kind)
				}
				if key != "" || field.Anonymous {
					visit(field.Type)
				}
			}
		}
	}
	visit(reflect.TypeFor[config.Config]())
	visit(reflect.TypeFor[manifest.Manifest]())
}
