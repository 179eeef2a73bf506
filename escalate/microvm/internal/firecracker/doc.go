// Package firecracker is the default back end of the microVM tier.
//
// It drives Firecracker through the SDK's API client, and starts the process itself: the SDK's own
// launcher turns seccomp off, shares Cordon's standard streams, and cannot limit a jail's cgroup.
package firecracker
