package image

import "golang.org/x/sys/unix"

var legacyOwnerCalls = []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_MKNOD}
