// Package vmm is what the microVM tier asks of a virtual machine monitor, and what its two back
// ends share.
package vmm
