package atlas

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// cacheName changes with the meaning of what is cached.
const cacheName = "context-1"

// A cache is one file of what has been derived from blobs and commits, which
// never change. Each entry is a checksum, two lengths, a key and a value. Anything
// that goes wrong with it only costs time.
type cache struct {
	path string
	load func()

	mu      sync.Mutex
	entries map[string][]byte
	used    map[string][]byte
	fresh   []string // keys that the file lacks
	size    int      // of the file
	damaged bool
}

const entryHeader = 10

func newCache(dir string) *cache {
	c := &cache{path: filepath.Join(dir, cacheName), entries: map[string][]byte{}, used: map[string][]byte{}}
	c.load = sync.OnceFunc(func() {
		data, _ := os.ReadFile(c.path)
		for c.size = len(data); len(data) >= entryHeader; {
			keyEnd := entryHeader + int(binary.LittleEndian.Uint16(data[4:]))
			end := keyEnd + int(binary.LittleEndian.Uint32(data[6:]))
			if end > len(data) || binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[4:end]) {
				break
			}
			c.entries[string(data[entryHeader:keyEnd])], data = data[keyEnd:end:end], data[end:]
		}
		c.damaged = len(data) > 0
	})
	return c
}

// get returns nil for a key that is not there.
func (c *cache) get(key string) []byte {
	c.load()
	c.mu.Lock()
	defer c.mu.Unlock()
	value := c.entries[key]
	if value != nil {
		c.used[key] = value
	}
	return value
}

func (c *cache) put(key string, value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries[key], c.used[key], c.fresh = value, value, append(c.fresh, key)
}

// save appends what is new. A file that is damaged, or mostly out of use, is
// replaced by what this process has used.
func (c *cache) save() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.fresh) == 0 && !c.damaged {
		return
	}
	inUse := 0
	for key, value := range c.used {
		inUse += entryHeader + len(key) + len(value)
	}
	if c.damaged || c.size > 2*inUse+1<<20 {
		if file, err := os.CreateTemp(filepath.Dir(c.path), cacheName+"-"); err == nil {
			c.size = 0
			c.write(file, slices.Collect(maps.Keys(c.used)))
			_ = os.Rename(file.Name(), c.path)
		}
	} else if file, err := os.OpenFile(c.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		c.write(file, c.fresh)
	}
	c.fresh, c.damaged = nil, false
}

// write never splits an entry between two writes, since other processes append too.
func (c *cache) write(file *os.File, keys []string) {
	defer file.Close()
	w := bufio.NewWriterSize(file, 256<<10)
	var entry []byte
	for _, key := range keys {
		entry = binary.LittleEndian.AppendUint16(append(entry[:0], 0, 0, 0, 0), uint16(len(key)))
		entry = binary.LittleEndian.AppendUint32(entry, uint32(len(c.entries[key])))
		entry = append(append(entry, key...), c.entries[key]...)
		binary.LittleEndian.PutUint32(entry, crc32.ChecksumIEEE(entry[4:]))
		if len(entry) > w.Available() {
			_ = w.Flush()
		}
		_, _ = w.Write(entry)
		c.size += len(entry)
	}
	_ = w.Flush()
}
