// Package wasi is WASI preview 1 over nothing but memory.
//
// It opens no host file or socket, and reads no environment. A module sees its own arguments and variables,
// three streams, the clocks, random bytes, and a tree of files that exists only in this package.
package wasi

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Module is the name under which modules import these functions.
const Module = "wasi_snapshot_preview1"

// Caller is the call that a System serves. Both methods panic to end it.
type Caller interface {
	// Poll returns if the call may go on.
	Poll()
	// Sleep waits, for no longer than the call may last.
	Sleep(time.Duration)
}

// System is all that one call can reach through WASI.
type System struct {
	Caller         Caller
	Args, Env      []string
	Stdin          []byte
	Stdout, Stderr Stream
	// Draws counts the requests for random bytes.
	Draws int

	tree *Tree
	open []*descriptor
}

// Stream keeps the first Limit bytes written to it.
type Stream struct {
	Limit     int64
	Bytes     []byte
	Truncated bool
}

func (s *Stream) write(data []byte) {
	kept := min(int64(len(data)), s.Limit-int64(len(s.Bytes)))
	s.Bytes, s.Truncated = append(s.Bytes, data[:kept]...), s.Truncated || kept < int64(len(data))
}

// Exit is the panic with which proc_exit ends a module.
type Exit uint32

func (e Exit) Error() string { return fmt.Sprintf("it exited with status %d", uint32(e)) }

// ErrAddress is the panic for an address outside the module's memory.
var ErrAddress = errors.New("it passed the host an address outside its memory")

// Memory is a module's linear memory.
type Memory []byte

// Slice returns size bytes at an address, or panics with [ErrAddress]. Both are 32-bit values.
func (m Memory) Slice(address, size uint64) []byte {
	if address+size > uint64(len(m)) {
		panic(ErrAddress)
	}
	return m[address : address+size : address+size]
}

func (m Memory) u32(address uint64) uint64 { return uint64(le.Uint32(m.Slice(address, 4))) }

func (m Memory) put32(address, value uint64) errno {
	le.PutUint32(m.Slice(address, 4), uint32(value))
	return success
}

func (m Memory) put64(address, value uint64) errno {
	le.PutUint64(m.Slice(address, 8), value)
	return success
}

var le = binary.LittleEndian

// errno is the result of a WASI function.
type errno = uint64

const (
	success       errno = 0
	errBadFile    errno = 8
	errExists     errno = 20
	errInvalid    errno = 28
	errIsDir      errno = 31
	errOpenFiles  errno = 33
	errLongName   errno = 37
	errNoEntry    errno = 44
	errNoSpace    errno = 51
	errNotDir     errno = 54
	errNotEmpty   errno = 55
	errNotSocket  errno = 57
	errNoSupport  errno = 58
	errReadOnly   errno = 69
	errSeekPipe   errno = 70
	errNotCapable errno = 76
)

// Func is one function. Its Signature has "i" for i32 and "I" for i64, and the results after a colon.
// The upper half of an i32 argument must be zero.
type Func struct {
	Signature string
	Call      func(s *System, memory Memory, args []uint64) uint64
}

func always(result errno) func(*System, Memory, []uint64) errno {
	return func(*System, Memory, []uint64) errno { return result }
}

// Funcs holds all of WASI preview 1, by name.
var Funcs = map[string]Func{
	"args_get":          {"ii:i", func(s *System, m Memory, a []uint64) errno { return m.putList(s.Args, a[0], a[1]) }},
	"args_sizes_get":    {"ii:i", func(s *System, m Memory, a []uint64) errno { return m.putSizes(s.Args, a[0], a[1]) }},
	"environ_get":       {"ii:i", func(s *System, m Memory, a []uint64) errno { return m.putList(s.Env, a[0], a[1]) }},
	"environ_sizes_get": {"ii:i", func(s *System, m Memory, a []uint64) errno { return m.putSizes(s.Env, a[0], a[1]) }},
	"clock_res_get":     {"ii:i", (*System).clockResGet},
	"clock_time_get":    {"iIi:i", (*System).clockTimeGet},
	"poll_oneoff":       {"iiii:i", (*System).pollOneoff},
	"random_get":        {"ii:i", (*System).randomGet},
	"sched_yield":       {":i", always(success)},
	"proc_exit":         {"i:", func(_ *System, _ Memory, a []uint64) errno { panic(Exit(a[0])) }},

	"fd_advise":             {"iIIi:i", onDescriptor(rightAdvise, fdAdvise)},
	"fd_allocate":           {"iII:i", onDescriptor(rightAllocate, fdAllocate)},
	"fd_close":              {"i:i", onDescriptor(0, fdClose)},
	"fd_datasync":           {"i:i", onDescriptor(rightDatasync, nothingToDo)},
	"fd_fdstat_get":         {"ii:i", onDescriptor(0, fdStatGet)},
	"fd_fdstat_set_flags":   {"ii:i", onDescriptor(rightSetFlags, fdSetFlags)},
	"fd_fdstat_set_rights":  {"iII:i", onDescriptor(0, fdSetRights)},
	"fd_filestat_get":       {"ii:i", onDescriptor(rightStat, fdFilestatGet)},
	"fd_filestat_set_size":  {"iI:i", onDescriptor(rightSetSize, fdSetSize)},
	"fd_filestat_set_times": {"iIIi:i", onDescriptor(rightSetTimes, fdSetTimes)},
	"fd_pread":              {"iiiIi:i", onDescriptor(rightRead|rightSeek, fdPread)},
	"fd_prestat_dir_name":   {"iii:i", onDescriptor(0, fdPrestatDirName)},
	"fd_prestat_get":        {"ii:i", onDescriptor(0, fdPrestatGet)},
	"fd_pwrite":             {"iiiIi:i", onDescriptor(rightWrite|rightSeek, fdPwrite)},
	"fd_read":               {"iiii:i", onDescriptor(rightRead, fdRead)},
	"fd_readdir":            {"iiiIi:i", onDescriptor(rightList, fdReaddir)},
	"fd_renumber":           {"ii:i", onDescriptor(0, fdRenumber)},
	"fd_seek":               {"iIii:i", onDescriptor(rightSeek, fdSeek)},
	"fd_sync":               {"i:i", onDescriptor(rightSync, nothingToDo)},
	"fd_tell":               {"ii:i", onDescriptor(rightTell, fdTell)},
	"fd_write":              {"iiii:i", onDescriptor(rightWrite, fdWrite)},

	"path_create_directory":   {"iii:i", onPath(rightCreateFolder, 1, pathCreateDirectory)},
	"path_filestat_get":       {"iiiii:i", onPath(rightPathStat, 2, pathFilestatGet)},
	"path_filestat_set_times": {"iiiiIIi:i", onPath(rightPathSetTimes, 2, pathSetTimes)},
	"path_open":               {"iiiiiIIii:i", onPath(rightOpen, 2, pathOpen)},
	"path_readlink":           {"iiiiii:i", onPath(rightReadLink, 1, pathReadlink)},
	"path_remove_directory":   {"iii:i", onPath(rightRemoveFolder, 1, pathRemove(true))},
	"path_rename":             {"iiiiii:i", onPath(rightRenameFrom, 1, pathRename)},
	"path_unlink_file":        {"iii:i", onPath(rightUnlink, 1, pathRemove(false))},

	"path_link":     {"iiiiiii:i", always(errNoSupport)},
	"path_symlink":  {"iiiii:i", always(errNoSupport)},
	"proc_raise":    {"i:i", always(errNoSupport)},
	"sock_accept":   {"iii:i", onDescriptor(0, notSocket)},
	"sock_recv":     {"iiiiii:i", onDescriptor(0, notSocket)},
	"sock_send":     {"iiiii:i", onDescriptor(0, notSocket)},
	"sock_shutdown": {"ii:i", onDescriptor(0, notSocket)},
}

// putSizes tells a module how much room putList needs.
func (m Memory) putSizes(list []string, count, total uint64) errno {
	size := len(list)
	for _, item := range list {
		size += len(item)
	}
	return m.put32(count, uint64(len(list))) | m.put32(total, uint64(size))
}

func (m Memory) putList(list []string, pointer, text uint64) errno {
	for _, item := range list {
		m.put32(pointer, text)
		pointer, text = pointer+4, text+uint64(copy(m.Slice(text, uint64(len(item)+1)), item+"\x00"))
	}
	return success
}

func (s *System) randomGet(m Memory, a []uint64) errno {
	s.Draws++
	for piece := range slices.Chunk(m.Slice(a[0], a[1]), 64<<10) {
		s.Caller.Poll()
		_, _ = rand.Read(piece) // It never fails.
	}
	return success
}

const (
	clockRealtime = 0
	lastClock     = 3
	resolution    = time.Microsecond
)

// epoch is the zero of the monotonic clock, which therefore never runs back after a snapshot.
// Go's runtime refuses a reading of zero.
var epoch = time.Now().Add(-time.Second)

func now(clock uint64) uint64 {
	if clock == clockRealtime {
		return uint64(time.Now().Truncate(resolution).UnixNano())
	}
	return uint64(time.Since(epoch).Truncate(resolution))
}

func (s *System) clockResGet(m Memory, a []uint64) errno {
	if a[0] > lastClock {
		return errInvalid
	}
	return m.put64(a[1], uint64(resolution))
}

func (s *System) clockTimeGet(m Memory, a []uint64) errno {
	if a[0] > lastClock {
		return errInvalid
	}
	return m.put64(a[2], now(a[0]))
}

// pollOneoff finds every descriptor ready. With none to ask about, it sleeps until the first clock is due.
func (s *System) pollOneoff(m Memory, a []uint64) errno {
	const subscriptionSize, eventSize, absolute, lastEvent = 48, 32, 1, 2
	count := a[2]
	if count == 0 || count > 4*maxOpen {
		return errInvalid
	}
	subscriptions := slices.Clone(m.Slice(a[0], count*subscriptionSize))
	events := m.Slice(a[1], count*eventSize)[:0]
	waits := make([]uint64, 0, count)
	for sub := range slices.Chunk(subscriptions, subscriptionSize) {
		var wait uint64
		if isClock := sub[8] == 0; sub[8] > lastEvent || isClock && le.Uint32(sub[16:]) > lastClock {
			return errInvalid
		} else if isClock {
			if wait = le.Uint64(sub[24:]); sub[40]&absolute != 0 {
				wait -= min(wait, now(uint64(le.Uint32(sub[16:]))))
			}
		}
		waits = append(waits, wait)
	}
	shortest := slices.Min(waits)
	if shortest > 0 {
		s.Caller.Sleep(time.Duration(min(shortest, 1<<62)))
	}
	for i, wait := range waits {
		if sub := subscriptions[i*subscriptionSize:]; wait == shortest {
			var event [eventSize]byte
			copy(event[:8], sub)
			if event[10] = sub[8]; sub[8] != 0 && s.descriptor(uint64(le.Uint32(sub[16:]))) == nil {
				event[8] = byte(errBadFile)
			}
			events = append(events, event[:]...)
		}
	}
	return m.put32(a[3], uint64(len(events)/eventSize))
}
