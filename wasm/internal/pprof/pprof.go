// Package pprof writes timed stack samples in the format that `go tool pprof` reads.
package pprof

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"time"
)

// Sample is a stack of function names, innermost first, and the time that it stands for.
type Sample struct {
	Stack []string
	Time  time.Duration
}

// The fields of the messages in profile.proto.
const (
	profileSampleType, profileSample, profileLocation, profileFunction, profileStrings, profileDuration = 1, 2, 4, 5, 6, 10

	valueType, valueUnit        = 1, 2
	sampleLocation, sampleValue = 1, 2
	locationID, locationLine    = 1, 4
	lineFunction                = 1
	functionID, functionName    = 1, 2
)

// message is an encoded protocol buffer.
type message []byte

func (m message) number(field byte, value uint64) message {
	return binary.AppendUvarint(append(m, field<<3), value)
}

func (m message) bytes(field byte, value []byte) message {
	return append(binary.AppendUvarint(append(m, field<<3|2), uint64(len(value))), value...)
}

// Write writes a profile.
func Write(w io.Writer, samples []Sample) error {
	var profile message
	texts := []string{"", "cpu", "nanoseconds"}
	profile = profile.bytes(profileSampleType, message{}.number(valueType, 1).number(valueUnit, 2))

	// A name's place among the strings is also the id of its function and of its location.
	ids := map[string]uint64{}
	var total time.Duration
	for _, sample := range samples {
		var encoded message
		for _, name := range sample.Stack {
			id, known := ids[name]
			if !known {
				id, texts = uint64(len(texts)), append(texts, name)
				ids[name] = id
				profile = profile.bytes(profileFunction, message{}.number(functionID, id).number(functionName, id))
				profile = profile.bytes(profileLocation, message{}.number(locationID, id).bytes(locationLine, message{}.number(lineFunction, id)))
			}
			encoded = encoded.number(sampleLocation, id)
		}
		profile = profile.bytes(profileSample, encoded.number(sampleValue, uint64(sample.Time)))
		total += sample.Time
	}
	for _, text := range texts {
		profile = profile.bytes(profileStrings, []byte(text))
	}
	compressed := gzip.NewWriter(w)
	_, err := compressed.Write(profile.number(profileDuration, uint64(total)))
	return errors.Join(err, compressed.Close())
}
