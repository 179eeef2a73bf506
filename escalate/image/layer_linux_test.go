package image

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/testenv"
)

func TestLayersApplyInOrder(t *testing.T) {
	for name, test := range map[string]struct {
		lower, upper []entry
		want         string
	}{
		"a file is replaced":       {[]entry{file("a", "1"), hardLink("b", "a")}, []entry{file("a", "2")}, "a=2 b=1"},
		"a folder becomes a file":  {[]entry{file("d/a", "1")}, []entry{file("d", "2")}, "d=2"},
		"folders merge":            {[]entry{file("d/a", "1")}, []entry{folder("d"), file("./d/b", "2")}, "d/a=1 d/b=2"},
		"a whiteout":               {[]entry{file("d/a", "1"), file("b", "1")}, []entry{file(".wh.d", ""), file(".wh.none", "")}, "b=1"},
		"an opaque folder":         {[]entry{file("d/e/a", "1")}, []entry{file("d/e/b", "2"), file("d/.wh..wh..opq", "")}, "d/e/b=2"},
		"links resolve in the top": {[]entry{folder("usr/bin"), symlink("bin", "/usr/bin")}, []entry{file("/bin/a", "2")}, "bin->/usr/bin usr/bin/a=2"},
		"mount points are emptied": {[]entry{symlink("in", "/etc"), file("tmp/a", "1")}, []entry{file(".cordon/agent", "2"), file("work", "2")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			built, err := prepare(t, saved(t, imageOf(t, v1.Config{}, test.lower, test.upper)))
			must(t, err)
			if got := listing(t, built.Root); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

// unpackBeside applies layers to a folder beside the file ../outside/secret, which must not change.
func unpackBeside(t *testing.T, layers func(outside string) [][]byte) (root string, err error) {
	parent := t.TempDir()
	root, outside := filepath.Join(parent, "root"), filepath.Join(parent, "outside")
	must(t, os.Mkdir(root, 0o755))
	must(t, os.Mkdir(outside, 0o755))
	must(t, os.WriteFile(outside+"/secret", []byte("kept"), 0o600))
	state := func() (all [2]syscall.Stat_t) {
		for i, path := range []string{outside, outside + "/secret"} {
			must(t, syscall.Lstat(path, &all[i]))
		}
		return all
	}
	before := state()
	top, err := os.OpenRoot(root)
	must(t, err)
	defer func() { _ = top.Close() }()
	tree := &unpacker{root: top}
	for _, layer := range layers(outside) {
		if err == nil {
			err = tree.apply(t.Context(), bytes.NewReader(layer))
		}
	}
	after := state()
	if siblings, _ := os.ReadDir(parent); len(siblings) != 2 || before != after || listing(t, outside) != "secret=kept" {
		t.Errorf("a layer reached out of its folder: beside it are %v and %s", siblings, listing(t, outside))
	}
	return root, err
}

func TestHostileLayersStayInTheirFolder(t *testing.T) {
	for name, test := range map[string]struct {
		entries []entry
		refusal string
	}{
		"dots":                     {[]entry{file("a/../../outside/secret", "x")}, "leads out"},
		"an absolute path":         {[]entry{file("OUTSIDE/secret", "x")}, ""},
		"an absolute link":         {[]entry{symlink("l", "OUTSIDE"), file("l/secret", "x")}, ""},
		"a climbing link":          {[]entry{symlink("l", "../outside"), file("l/secret", "x")}, ""},
		"a write over a link":      {[]entry{symlink("l", "OUTSIDE/secret"), file("l", "x")}, ""},
		"a mode over a link":       {[]entry{symlink("l", "OUTSIDE"), {Typeflag: tar.TypeDir, Name: "l", Mode: 0o777}}, ""},
		"a hard link out":          {[]entry{hardLink("h", "../outside/secret")}, "leads out"},
		"a hard link by a link":    {[]entry{symlink("l", "OUTSIDE"), hardLink("h", "l/secret")}, "no such file"},
		"a hard link to a link":    {[]entry{symlink("l", "OUTSIDE/secret"), hardLink("h", "l"), file("h", "x")}, ""},
		"a whiteout by a link":     {[]entry{symlink("l", "OUTSIDE"), file("l/.wh.secret", ""), file("l/.wh..wh..opq", "")}, ""},
		"a whiteout of the parent": {[]entry{file(".wh...", "")}, "names no file"},
		"a loop of links":          {[]entry{symlink("a", "b"), symlink("b", "a"), file("a/c", "x")}, "too many levels"},
		"a long path":              {[]entry{file(strings.Repeat("a/", maxPathSize)+"a", "x")}, "longer than"},
		"a huge file":              {[]entry{{Typeflag: tar.TypeReg, Name: "a", Size: 1 << 40}}, "more than 32 GiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := unpackBeside(t, func(outside string) (layers [][]byte) {
				for _, e := range test.entries {
					e.Name, e.Linkname = strings.Replace(e.Name, "OUTSIDE", outside, 1), strings.Replace(e.Linkname, "OUTSIDE", outside, 1)
					layers = append(layers, tarOf(e))
				}
				return layers
			})
			if test.refusal == "" {
				must(t, err)
			} else {
				expectError(t, err, test.refusal)
			}
		})
	}
}

// FuzzLayers reads lines of "TYPE NAME TARGET", so that each change to the input is a valid layer.
func FuzzLayers(f *testing.F) {
	f.Add("2 l ../outside\n0 l/secret x\n\n1 h l/secret")
	f.Add("5 d\n2 d/l ../..\n\n0 d/l/outside/.wh.secret\n0 d/.wh..wh..opq\n3 null\n6 pipe")
	f.Add("2 a OUTSIDE\n1 b a\n5 b\n0 b/../../outside/new x")
	f.Fuzz(func(t *testing.T, script string) {
		root, _ := unpackBeside(t, func(outside string) (layers [][]byte) {
			for layer := range strings.SplitSeq(strings.ReplaceAll(script, "OUTSIDE", outside), "\n\n") {
				var entries []entry
				for line := range strings.Lines(layer) {
					if words := append(strings.Fields(line), ""); len(words) > 2 {
						entries = append(entries, entry{Typeflag: words[0][0], Name: words[1], Linkname: words[2], Mode: 0o6777})
					}
				}
				layers = append(layers, tarOf(entries...))
			}
			return layers
		})
		_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err == nil && info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink) != 0 {
				t.Errorf("%s has the mode %s", path, info.Mode())
			}
			return nil
		})
	})
}

func TestAnImageKeepsNoPrivilege(t *testing.T) {
	const netRaw = "\x01\x00\x00\x02\x00\x20\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	built, err := prepare(t, saved(t, imageOf(t, v1.Config{
		Env: []string{"A=1", "A=2", "HOME=/root", "https_proxy=http://proxy.invalid", "SSL_CERT_FILE=/x", "CORDON_PRELOAD=1", "broken"},
	}, []entry{
		{Typeflag: tar.TypeReg, Name: "su", Linkname: "x", Mode: 0o6777, PAXRecords: map[string]string{"SCHILY.xattr.security.capability": netRaw}},
		{Typeflag: tar.TypeReg, Name: "own", Linkname: "y", Mode: 0o700, Uid: 1000},
		{Typeflag: tar.TypeBlock, Name: "sda", Devmajor: 8}, {Typeflag: tar.TypeChar, Name: "mem", Devmajor: 1, Devminor: 1}, {Typeflag: tar.TypeFifo, Name: "pipe"},
	})))
	must(t, err)
	if got := listing(t, built.Root); got != "own=y su=x" {
		t.Errorf("the files are %q", got)
	}
	if !slices.Equal(built.Env, []string{defaultPath, "A=2"}) {
		t.Errorf("the environment is %q", built.Env)
	}
	for _, name := range []string{"su", "own"} {
		if info, err := os.Stat(filepath.Join(built.Root, name)); err != nil || info.Mode() != 0o755 {
			t.Errorf("%s: %v, %v", name, info.Mode(), err)
		}
	}
	if _, err := unix.Lgetxattr(built.Root+"/su", "security.capability", nil); err == nil {
		t.Error("a file keeps its capabilities")
	}

	debugfs, err := exec.LookPath("/sbin/debugfs")
	if err != nil {
		testenv.Missing(t, "e2fsprogs: %v", err)
	}
	disk, err := exec.Command(debugfs, "-R", "ls -p", built.Ext4).Output()
	if must(t, err); !bytes.Contains(disk, []byte("/100777/0/0/su/1/")) || bytes.Contains(disk, []byte("sda")) {
		t.Errorf("the disk holds:\n%s", disk)
	}
}

func TestAToolCanReadWhatTheImagesUserCould(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	for user, want := range map[string]fs.FileMode{"": 0o755, "root": 0o755, "0:0": 0o755, "app": 0o700, "1000:0": 0o700} {
		built, err := prepare(t, saved(t, imageOf(t, v1.Config{User: user}, []entry{
			{Typeflag: tar.TypeDir, Name: "root", Mode: 0o700}, {Typeflag: tar.TypeReg, Name: "root/.local/bin/tool", Mode: 0o700},
		})))
		must(t, err)
		for name, want := range map[string]fs.FileMode{"root": want, "root/.local": 0o755, "root/.local/bin": 0o755, "root/.local/bin/tool": want, "..": 0o700} {
			if info, err := os.Stat(filepath.Join(built.Root, name)); err != nil || info.Mode().Perm() != want {
				t.Errorf("for the user %q, %s: %v, %v, want %v", user, name, info.Mode(), err, want)
			}
		}
	}
}
