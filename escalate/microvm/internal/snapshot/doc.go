// Package snapshot keeps saved machines on disk, each under a key that covers all it depends on. A
// snapshot never changes: one that is damaged is removed and built again.
package snapshot
