package wasi

import (
	"slices"
	"testing"
	"time"
)

// Where a module's results go, its one buffer, and its paths.
const resultAt, vectorAt, pathsAt = 0, 512, 1024

// The flags of path_open, and the descriptor of the root.
const create, directory, truncate, root = 1, 2, 8, 3

// module makes calls on a tree with /in/x, /out/file and /out/folder.
type module struct {
	*testing.T
	system *System
	memory Memory
}

func newModule(t *testing.T) module {
	tree := NewTree(space)
	tree.AddFolder("in", false)
	tree.AddFolder("out", true)
	if err := tree.AddFile("in/x", []byte("input")); err != nil {
		t.Fatal(err)
	}
	m := module{t, &System{Caller: patient{}}, make(Memory, 2048)}
	m.system.Mount(tree)
	m.memory.put64(vectorAt, 4<<32|(vectorAt+8))
	m.open("out/file", create, 0)
	m.want(success, "path_create_directory", root, "out/folder")
	return m
}

// want makes a call. A string stands for its address and its size.
func (m module) want(want errno, name string, args ...any) {
	m.Helper()
	var words []uint64
	for i, arg := range args {
		switch arg := arg.(type) {
		case string:
			at := uint64(pathsAt + 64*i)
			words = append(words, at, uint64(copy(m.memory[at:], arg)))
		case int:
			words = append(words, uint64(arg))
		case uint64:
			words = append(words, arg)
		}
	}
	if got := Funcs[name].Call(m.system, m.memory, words); got != want {
		m.Errorf("%s%v gives error %d, and should give %d", name, args, got, want)
	}
}

func (m module) open(path string, how int, asked rights) uint64 {
	m.Helper()
	m.want(success, "path_open", root, 0, path, how, asked, 0, 0, resultAt)
	return m.memory.u32(resultAt)
}

func (m module) result(offset int) uint64 { return le.Uint64(m.memory[resultAt+offset:]) }

func (m module) times(path string) times {
	m.want(success, "path_filestat_get", root, 0, path, resultAt)
	return times{m.result(40), m.result(48), m.result(56)}
}

func TestTimesAreKept(t *testing.T) {
	const setAccessed, accessedNow, setModified, modifiedNow = 1, 2, 4, 8
	began := uint64(time.Now().Truncate(resolution).UnixNano())
	m := newModule(t)
	for _, path := range []string{".", "in/x", "out/file"} {
		if got := m.times(path); min(got.accessed, got.modified, got.changed) < began {
			t.Errorf("%s has the times %v", path, got)
		}
	}
	file := m.open("out/file", 0, rightWrite)
	m.want(success, "fd_filestat_set_times", file, 5, 6, setAccessed|setModified)
	m.want(success, "path_filestat_set_times", root, 0, "out/file", 7, 8, setModified)
	for _, flags := range []int{setAccessed | accessedNow, setModified | modifiedNow, 16} {
		m.want(errInvalid, "fd_filestat_set_times", file, 1, 1, flags)
	}
	m.want(success, "path_rename", root, "out/file", root, "out/moved")
	if got := m.times("out/moved"); got.accessed != 5 || got.modified != 8 || got.changed < began {
		t.Errorf("the times are %v", got)
	}
	m.want(errReadOnly, "path_filestat_set_times", root, 0, "in/x", 1, 1, setModified)

	for _, change := range []struct {
		of, call string
		args     []any
	}{
		{"out/moved", "fd_write", []any{file, vectorAt, 1, resultAt}},
		{"out/moved", "fd_filestat_set_size", []any{file, 1}},
		{"out/moved", "fd_filestat_set_times", []any{file, 0, 0, modifiedNow}},
		{"out", "path_create_directory", []any{root, "out/new"}},
		{"out/folder", "path_rename", []any{root, "out/new", root, "out/folder/new"}},
		{"out", "path_unlink_file", []any{root, "out/moved"}},
	} {
		m.want(success, "path_filestat_set_times", root, 0, change.of, 0, 1, setModified)
		if m.want(success, change.call, change.args...); m.times(change.of).modified < began {
			t.Errorf("%s leaves the time of %s", change.call, change.of)
		}
	}
}

func TestAListingStartsWithTheDots(t *testing.T) {
	m := newModule(t)
	out := m.open("out", directory, 0)
	var names []string
	// The buffer holds one whole entry at a time.
	for cookie := uint64(0); ; cookie = m.result(0) {
		if m.want(success, "fd_readdir", out, resultAt, 32, cookie, 100); m.memory.u32(100) == 0 {
			break
		}
		entry := slices.Clone(m.memory[:32])
		name := string(entry[24:][:entry[16]])
		m.want(success, "path_filestat_get", root, 0, "out/"+name, 200)
		if names = append(names, name); le.Uint64(entry[8:]) != m.result(208) || entry[20] != m.memory[216] {
			t.Errorf("the entry of %s is not its file's", name)
		}
	}
	if !slices.Equal(names, []string{".", "..", "file", "folder"}) {
		t.Errorf("the names are %q", names)
	}
}

func TestRightsCanOnlyBeDropped(t *testing.T) {
	m := newModule(t)
	reader, writer := m.open("out/file", 0, rightRead), m.open("out/file", 0, rightWrite)
	m.want(errBadFile, "fd_write", reader, vectorAt, 1, resultAt)
	m.want(errBadFile, "fd_filestat_set_size", reader, 1)
	m.want(errBadFile, "fd_read", writer, vectorAt, 1, resultAt)
	if m.want(success, "fd_fdstat_get", reader, resultAt); m.result(8)&(rightRead|rightWrite|rightOpen) != rightRead {
		t.Errorf("a reader has the rights %b", m.result(8))
	}
	m.want(success, "fd_fdstat_set_rights", reader, rightRead, 0)
	m.want(success, "fd_read", reader, vectorAt, 1, resultAt)
	m.want(errNotCapable, "fd_seek", reader, 0, 0, resultAt)
	m.want(errNotCapable, "fd_fdstat_set_rights", reader, rightRead|rightSeek, 0)

	out := m.open("out", 0, folderRights)
	m.want(success, "fd_fdstat_set_rights", out, rightOpen, rightRead)
	m.want(errNotCapable, "path_open", out, 0, "file", truncate, 0, 0, 0, resultAt)
	m.want(errNotCapable, "path_open", out, 0, "new", create, 0, 0, 0, resultAt)
	m.want(errNotCapable, "path_open", out, 0, "file", 0, rightWrite, 0, 0, resultAt)
	m.want(errNotCapable, "path_rename", root, "out/file", out, "new")
	m.want(success, "path_open", out, 0, "file", 0, rightRead, 0, 0, resultAt)
	m.want(errNotCapable, "fd_tell", m.memory.u32(resultAt), resultAt)
}

func TestEachFaultHasItsErrorNumber(t *testing.T) {
	m := newModule(t)
	out, file := m.open("out", directory, 0), m.open("out/file", 0, rightRead)
	open := func(want errno, from uint64, path string, how int, asked rights) {
		t.Helper()
		m.want(want, "path_open", from, 0, path, how, asked, 0, 0, resultAt)
	}
	open(errNotCapable, out, "/file", 0, 0)
	open(errNotCapable, out, "folder/../../out/file", 0, 0)
	open(success, out, "folder/.././/file", 0, 0)
	open(success, root, "/../out/folder/", 0, 0)
	open(errNotDir, out, "file/", 0, 0)
	open(errIsDir, out, "new/", create, 0)
	open(errInvalid, out, "new\x00", create, 0)
	open(errIsDir, out, "folder", directory, rightWrite)
	open(errNotDir, file, "x", 0, 0)
	open(errReadOnly, root, "in/x", 0, rightWrite)
	m.want(errNotDir, "path_unlink_file", out, "file/")
	m.want(errNotDir, "path_rename", out, "file", out, "new/")
	m.want(success, "path_rename", out, "folder/", out, "new/")
	m.want(errIsDir, "fd_seek", out, 0, 0, resultAt)
	m.want(errIsDir, "fd_read", out, vectorAt, 1, resultAt)
	m.want(errNotDir, "fd_readdir", file, resultAt, 32, 0, resultAt)
	m.want(errSeekPipe, "fd_pwrite", 1, vectorAt, 1, 0, resultAt)
	m.want(errBadFile, "fd_read", 1, vectorAt, 1, resultAt)
	m.want(errInvalid, "fd_advise", file, 0, 0, 6)
	m.want(errInvalid, "fd_fdstat_set_flags", file, 32)
	m.want(errLongName, "fd_prestat_dir_name", root, resultAt, 0)
	m.want(errInvalid, "clock_res_get", 4, resultAt)
	m.want(errNotSocket, "sock_shutdown", 1, 1)
	m.want(errBadFile, "sock_shutdown", 99, 1)
}
