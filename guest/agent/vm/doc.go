// Package vm is the guest binary's life as a microVM's init. It builds the file tree around the
// read-only image, finds the channel to the host, and makes each clone of a snapshot a machine of
// its own before the agent serves its one lease.
package vm
