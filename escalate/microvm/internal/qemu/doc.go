// Package qemu is the opt-in back end of the microVM tier. It uses KVM where there is one, and
// emulates the processor where there is not. QEMU does not count its emulator as a security
// boundary, so the process itself is confined too.
package qemu
