package agent

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/watch"
)

// writableDirs are the places where the tool's user can write.
var writableDirs = []string{workDir, outputDir, "/tmp", "/var/tmp", "/var/cache", "/dev/shm"}

// observer makes a [watch.Record].
type observer struct {
	plan    watch.Plan
	inotify int
	decoys  map[int]string
	before  map[string]fileState
	packets *sniffer
}

// fileState holds the change time, which unlike the modification time no program can set.
type fileState struct {
	changed syscall.Timespec
	size    int64
}

func observe(plan watch.Plan) (o *observer, err error) {
	o = &observer{plan: plan, decoys: map[int]string{}}
	if o.packets, err = sniff(); err != nil {
		return nil, fmt.Errorf("watching the network: %w", err)
	}
	if o.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		return nil, fmt.Errorf("watching the decoys: %w", err)
	}
	for path := range plan.Decoys {
		// With one event for each file, the queue cannot be made to overflow.
		id, err := unix.InotifyAddWatch(o.inotify, path, unix.IN_OPEN|unix.IN_ONESHOT)
		if err != nil {
			return nil, fmt.Errorf("watching %s: %w", path, err)
		}
		o.decoys[id] = path
	}
	o.before = o.survey()
	return o, nil
}

func (o *observer) survey() map[string]fileState {
	dirs := slices.Clone(writableDirs)
	for _, archive := range o.plan.Archives {
		dirs = append(dirs, archive.Dir)
	}
	files, seen := map[string]fileState{}, map[string]bool{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			var status syscall.Stat_t
			switch {
			case err != nil:
			case entry.IsDir() && (seen[path] || slices.Contains(o.plan.Ignore, path)):
				return fs.SkipDir
			case entry.IsDir():
				seen[path] = true
			case syscall.Lstat(path, &status) == nil:
				files[path] = fileState{status.Ctim, status.Size}
			}
			return nil
		})
	}
	return files
}

func (o *observer) record() watch.Record {
	record := watch.Record{Read: o.opened()}
	record.Lookups, record.Dials = o.packets.stop()
	after := o.survey()
	all := maps.Clone(o.before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		old, existed := o.before[path]
		now, exists := after[path]
		change := watch.Change{Path: path, Kind: "modified", Size: now.size}
		if !existed {
			change.Kind = "created"
		} else if !exists {
			change.Kind = "deleted"
		} else if old == now {
			continue
		}
		if len(record.Changes) < watch.MaxEntries {
			record.Changes = append(record.Changes, change)
		} else {
			record.MoreChanges++
		}
	}
	return record
}

// opened reads the queued events. Those of a watched file carry no name, and so have one size.
func (o *observer) opened() (paths []string) {
	events := make([]byte, 64<<10)
	n, _ := unix.Read(o.inotify, events)
	for event := range slices.Chunk(events[:max(n, 0)], unix.SizeofInotifyEvent) {
		if binary.NativeEndian.Uint32(event[4:])&unix.IN_OPEN != 0 {
			paths = append(paths, o.decoys[int(binary.NativeEndian.Uint32(event))])
		}
	}
	slices.Sort(paths)
	return paths
}
