package outputs

import (
	"encoding/base32"
	"encoding/binary"
	"time"

	"github.com/cordon/cordon/runtime"
)

// An id is 26 random characters, and then the moment at which its file expires. Every process can
// thus keep the promise that the writer made, and name that moment once the file is gone.
const randomLength = 26

var idEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

func newID(expires time.Time) string {
	return runtime.NewID()[:randomLength] + idEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(expires.UnixMilli())))
}

// expiryOf reads the moment in an id, if it has one.
func expiryOf(id string) (time.Time, bool) {
	moment, err := idEncoding.DecodeString(id[min(randomLength, len(id)):])
	if err != nil || len(moment) != 8 {
		return time.Time{}, false
	}
	return time.UnixMilli(int64(binary.BigEndian.Uint64(moment))), true
}
