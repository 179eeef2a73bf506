// Package xdg names the folders where Cordon keeps things. The XDG variables count on every system.
package xdg

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
)

// Config returns the folder of the configuration file and of tool manifests.
func Config() string { return folder("XDG_CONFIG_HOME", "config", os.UserConfigDir, ".config") }

// Cache returns the folder of what Cordon rebuilds by itself, such as compiled modules.
func Cache() string { return folder("XDG_CACHE_HOME", "cache", os.UserCacheDir, ".cache") }

// Data returns the folder of what the user installed: images, kernels and tools.
func Data() string { return folder("XDG_DATA_HOME", "data", os.UserCacheDir, ".local/share") }

// State returns the folder of the audit log, stored outputs and running sandboxes.
func State() string { return folder("XDG_STATE_HOME", "state", os.UserCacheDir, ".local/state") }

// ExpandHome resolves a leading "~" as a shell does. MCP clients start a server without one.
func ExpandHome(path string) string {
	if path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		return filepath.Join(home(), path[1:])
	}
	return path
}

func folder(variable, role string, windowsBase func() (string, error), underHome string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, "cordon")
	}
	if runtime.GOOS == "windows" {
		if base, err := windowsBase(); err == nil {
			return filepath.Join(base, "cordon", role)
		}
	}
	return filepath.Join(home(), underHome, "cordon")
}

// home falls back on the user database, since some MCP clients start servers with no environment.
// With no home at all it returns a path under which nothing can be made, never a shared folder.
func home() string {
	if dir, err := os.UserHomeDir(); err == nil {
		return dir
	}
	if current, err := user.Current(); err == nil && current.HomeDir != "" {
		return current.HomeDir
	}
	return os.DevNull
}
