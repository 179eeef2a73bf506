package wasi

// rights are the calls that a descriptor allows. They are a module's own bookkeeping: what keeps it
// from changing an input is the tree.
type rights = uint64

const (
	rightDatasync rights = 1 << iota
	rightRead
	rightSeek
	rightSetFlags
	rightSync
	rightTell
	rightWrite
	rightAdvise
	rightAllocate
	rightCreateFolder
	rightCreateFile
	rightLinkFrom
	rightLinkTo
	rightOpen
	rightList
	rightReadLink
	rightRenameFrom
	rightRenameTo
	rightPathStat
	rightPathSetSize
	rightPathSetTimes
	rightStat
	rightSetSize
	rightSetTimes
	rightSymlink
	rightRemoveFolder
	rightUnlink
	rightPoll

	writeRights    = rightWrite | rightAllocate | rightSetSize
	positionRights = rightSeek | rightTell | rightAdvise | rightAllocate
	commonRights   = rightDatasync | rightSync | rightSetFlags | rightStat | rightPoll
	fileRights     = commonRights | rightSetTimes | rightRead | writeRights | positionRights
	folderRights   = commonRights | rightSetTimes | rightCreateFolder | rightCreateFile | rightLinkFrom | rightLinkTo |
		rightOpen | rightList | rightReadLink | rightRenameFrom | rightRenameTo | rightPathStat | rightPathSetSize |
		rightPathSetTimes | rightSymlink | rightRemoveFolder | rightUnlink
)

// allows says why a descriptor cannot serve a call, with the error of POSIX where that has one.
func (d *descriptor) allows(needed rights) errno {
	if d == nil {
		return errBadFile
	}
	switch missing, kind := needed&^d.rights, fileType(d.node); {
	case missing == 0:
		return success
	case kind == typeDirectory && missing&^folderRights != 0:
		return errIsDir
	case kind != typeDirectory && missing&^fileRights != 0:
		return errNotDir
	case kind == typeUnknown && missing&positionRights != 0:
		return errSeekPipe
	case missing&(rightRead|writeRights) != 0:
		return errBadFile
	}
	return errNotCapable
}

// granted returns the rights of a newly opened node. Of those asked for, only reading and writing
// count, because libraries are tested on runtimes that ignore the rest, and ask for too few.
func granted(n *node, asked rights) rights {
	switch {
	case n.isDir():
		return folderRights
	case asked&rightWrite == 0:
		return fileRights &^ writeRights
	case asked&rightRead == 0:
		return fileRights &^ rightRead
	}
	return fileRights
}

func fdSetRights(_ *System, d *descriptor, _ Memory, a []uint64) errno {
	if a[1]&^d.rights != 0 || a[2]&^d.inheriting != 0 {
		return errNotCapable
	}
	d.rights, d.inheriting = a[1], a[2]
	return success
}
