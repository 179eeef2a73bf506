// Package cell holds what one VM has on the host: a folder, a cgroup, a uid and a confined process.
// Closing a cell frees them all, and [Sweep] frees those of a Cordon that was killed.
package cell
