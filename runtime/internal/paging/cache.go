package paging

import (
	"crypto/sha256"
	"encoding/base64"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The limits of a [Cache]. Its newest text stays whatever its size.
const (
	MaxBytes   = 512 << 20
	MaxEntries = 256
	Lifetime   = 30 * time.Minute
)

// Digest names a text in cursors. A cursor therefore outlives the cache and the process: the text
// can be made again, and seen to be the same.
func Digest(text string) string {
	hash := sha256.New()
	for piece := 0; piece < len(text); piece += 32 << 10 {
		_, _ = io.WriteString(hash, text[piece:min(piece+32<<10, len(text))])
	}
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:12])
}

// Cursor names a place in a text.
func Cursor(digest string, offset int) string { return digest + "." + strconv.Itoa(offset) }

// ParseCursor undoes Cursor.
func ParseCursor(cursor string) (digest string, offset int, ok bool) {
	digest, number, _ := strings.Cut(cursor, ".")
	offset, err := strconv.Atoi(number)
	return digest, offset, err == nil && offset >= 0
}

// Cache keeps the values most recently used. The zero Cache is ready, and safe for concurrent use.
type Cache[V any] struct {
	mutex sync.Mutex
	// entries has the least recently used first.
	entries []*entry[V]
}

type entry[V any] struct {
	key    string
	value  V
	size   int
	expiry *time.Timer
}

// Put keeps a value of the given size in bytes.
func (c *Cache[V]) Put(key string, value V, size int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.take(key)
	expiry := time.AfterFunc(Lifetime, func() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.take(key)
	})
	c.entries = append(c.entries, &entry[V]{key, value, size, expiry})
	total := 0
	for _, e := range c.entries {
		total += e.size
	}
	for len(c.entries) > MaxEntries || total > MaxBytes && len(c.entries) > 1 {
		total -= c.take(c.entries[0].key).size
	}
}

// Get returns a value, and renews it.
func (c *Cache[V]) Get(key string) (value V, ok bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	e := c.take(key)
	if e == nil {
		return value, false
	}
	e.expiry.Reset(Lifetime)
	c.entries = append(c.entries, e)
	return e.value, true
}

func (c *Cache[V]) take(key string) *entry[V] {
	at := slices.IndexFunc(c.entries, func(e *entry[V]) bool { return e.key == key })
	if at < 0 {
		return nil
	}
	e := c.entries[at]
	e.expiry.Stop()
	c.entries = slices.Delete(c.entries, at, at+1)
	return e
}
