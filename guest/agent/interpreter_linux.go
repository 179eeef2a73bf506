package agent

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/channel"
)

// An interpreter runs one of the programs in support/. It reads orders on descriptor 3: one of these
// bytes, and then fields, each after its length as a little-endian uint32. It writes answers on 4: an
// exit status, and the last expression's text as a field. An empty answer first says that it is ready.
const (
	// orderRehearse has a copy of a Python run the script, and is answered as the start is.
	orderRehearse = '?'
	// orderScript has the environment.
	orderScript = '!'
	// orderCell has a name, the source, and a field that is empty unless the standard input may have changed.
	// Python's first has the environment and that input's path before them.
	orderCell = '+'

	answerHeader = 5
)

// interpreter is a process that may take orders and give answers.
type interpreter struct {
	*process
	// interrupts is descriptor 5, which gets a byte with each SIGINT. Only Node reads it, since a
	// signal does not reach one that is busy.
	orders, answers, interrupts *os.File
	ready                       bool
}

// mute is for a process that does neither.
func mute(child *process, err error) (*interpreter, error) { return &interpreter{process: child}, err }

func (a *Agent) startInterpreter(path string, argv []string, env environment, stdin *os.File) (_ *interpreter, err error) {
	p := &interpreter{}
	defer func() {
		if err != nil {
			p.hangUp()
		}
	}()
	theirs := make([]*os.File, 3)
	for i, ours := range []**os.File{&p.orders, &p.answers, &p.interrupts} {
		if *ours, theirs[i], err = a.processes.pipe(ours != &p.answers); err != nil {
			return nil, err
		}
		defer theirs[i].Close()
	}
	p.process, err = a.processes.start(workDir, path, argv, env.list(), stdin, theirs...)
	return p, err
}

// awaitReady leaves ready unset for an interpreter that dies first. It has said why on stderr, and
// that is the call's result.
func (p *interpreter) awaitReady() {
	_, err := p.answer()
	p.ready = err == nil
}

func (p *interpreter) order(kind byte, fields ...[]byte) error {
	record := []byte{kind}
	for _, field := range fields {
		record = append(binary.LittleEndian.AppendUint32(record, uint32(len(field))), field...)
	}
	_, err := p.orders.Write(record)
	return err
}

// answer is how a cell ended.
type answer struct {
	status int
	value  []byte
}

func (p *interpreter) answer() (answer, error) {
	var header [answerHeader]byte
	if _, err := io.ReadFull(p.answers, header[:]); err != nil {
		return answer{}, err
	}
	size := binary.LittleEndian.Uint32(header[1:])
	if size > channel.MaxValue {
		return answer{}, errors.New("the answer is too long")
	}
	value := make([]byte, size)
	_, err := io.ReadFull(p.answers, value)
	return answer{int(header[0]), value}, err
}

// lastWords returns the value that a script answered with before it ended, if it did.
func (p *interpreter) lastWords() []byte {
	if p.answers == nil || unread(p.answers) == 0 {
		return nil
	}
	last, _ := p.answer()
	return last.value
}

// unread returns the bytes that a pipe holds.
func unread(pipe *os.File) (size int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { size, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return size
}

func (p *interpreter) hangUp() { _, _, _ = p.orders.Close(), p.answers.Close(), p.interrupts.Close() }

func (p *interpreter) close() {
	p.hangUp()
	p.process.close()
}
