// Package agent serves one lease from inside a container, gVisor or a VM. It is process 1 there, and
// speaks the protocol of package channel. It builds for Linux only.
//
// The agent is a convenience, not a boundary: the host bounds all that it sends, and keeps the time.
package agent
