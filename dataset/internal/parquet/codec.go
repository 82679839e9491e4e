package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// A compressor returns src compressed, in the memory of scratch if that is large enough.
type compressor func(scratch, src []byte) []byte

// codecs are those that are written, by the names that users know. Each makes a compressor for one goroutine.
// parquet-go's wrappers of the same libraries choose slower settings, pool a compressor for every processor, and let a
// damaged page decompress to any size.
var codecs = map[string]struct {
	id  format.CompressionCodec
	new func() compressor
}{
	"none":   {format.Uncompressed, func() compressor { return store }},
	"snappy": {format.Snappy, func() compressor { return s2.EncodeSnappy }},
	"gzip":   {format.Gzip, func() compressor { return streaming(gzip.NewWriter(nil)) }},
	"brotli": {format.Brotli, func() compressor { return streaming(brotli.NewWriter(nil)) }},
	"zstd":   {format.Zstd, newZstdCompressor},
	"lz4":    {format.Lz4Raw, newLZ4Compressor},
}

func store(scratch, src []byte) []byte { return append(scratch[:0], src...) }

// The compressors below ignore errors that only a failing writer, a bad option or a short buffer could cause.

type resettable interface {
	io.WriteCloser
	Reset(io.Writer)
}

func streaming(w resettable) compressor {
	return func(scratch, src []byte) []byte {
		out := bytes.NewBuffer(scratch[:0])
		w.Reset(out)
		_, _ = w.Write(src)
		w.Close()
		return out.Bytes()
	}
}

func newZstdCompressor() compressor {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
		zstd.WithEncoderLevel(zstd.SpeedFastest), // as in pyarrow; higher levels gain little on encoded columns
		zstd.WithWindowSize(pageBytes), zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true))
	return func(scratch, src []byte) []byte { return encoder.EncodeAll(src, scratch[:0]) }
}

func newLZ4Compressor() compressor {
	var c lz4.Compressor
	return func(scratch, src []byte) []byte {
		scratch = resize(scratch, lz4.CompressBlockBound(len(src)))
		n, _ := c.CompressBlock(src, scratch)
		return scratch[:n]
	}
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
	return decoder
})

// decompress fills dst exactly.
func decompress(codec format.CompressionCodec, dst, src []byte) {
	var n int
	var err error
	switch codec {
	case format.Snappy:
		n, err = s2.DecodedLen(src)
		if n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case format.Zstd:
		var out []byte
		out, err = zstdDecoder().DecodeAll(src, dst[:0])
		n = len(out)
	case format.Lz4, format.Lz4Raw:
		if codec == format.Lz4 && decompressHadoop(dst, src) {
			return
		}
		n, err = lz4.UncompressBlock(src, dst)
	default:
		n, err = io.ReadFull(newInflater(codec, bytes.NewReader(src)), dst)
	}
	if err != nil || n != len(dst) {
		panic(fmt.Sprintf("a page cannot be decompressed as %s", codec))
	}
}

// newInflater is for the codecs that are always read as streams.
func newInflater(codec format.CompressionCodec, src io.Reader) io.Reader {
	switch codec {
	case format.Gzip:
		return must(gzip.NewReader(src))
	case format.Brotli:
		return brotli.NewReader(src)
	default:
		panic(refusal{unsupported("the codec %s", codec)})
	}
}

// decompressHadoop tries Hadoop's framing of LZ4 blocks, which some writers of that codec use and some do not.
func decompressHadoop(dst, src []byte) bool {
	for len(src) >= 8 {
		size, packed := int64(binary.BigEndian.Uint32(src)), int64(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if size > int64(len(dst)) || packed > int64(len(src)) {
			return false
		}
		if n, err := lz4.UncompressBlock(src[:packed], dst[:size]); err != nil || int64(n) != size {
			return false
		}
		dst, src = dst[size:], src[packed:]
	}
	return len(dst) == 0 && len(src) == 0
}
