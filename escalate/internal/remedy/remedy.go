// Package remedy says what to do when the host, and not Cordon's setup, keeps a sandbox from starting.
package remedy

import "strings"

// OpenFiles is the remedy for a low limit on open files.
const OpenFiles = "raise Cordon's hard limit on open files to 1024 or more, with `ulimit -Hn` or systemd's LimitNOFILE"

// causes are matched as text, since most reach Cordon in another program's message.
var causes = []struct{ text, remedy string }{
	{"too many open files", OpenFiles},
	{"read-only file system", "make that folder writable, or move it with XDG_STATE_HOME, XDG_CACHE_HOME or XDG_DATA_HOME"},
	{"no space left on device", "make room on that disk"},
	{"disk quota exceeded", "make room on that disk"},
}

// For returns the remedy for err, or otherwise if it knows none.
func For(err error, otherwise string) string {
	message := strings.ToLower(err.Error())
	for _, cause := range causes {
		if strings.Contains(message, cause.text) {
			return cause.remedy
		}
	}
	return otherwise
}
