//go:build !purego

package kernel

var hashingAVX2 = hashing{
	murmur3Words: murmur3WordsAVX2, murmur2Words: murmur2WordsAVX2, crcWords: crcWordsAVX2, fnvWords: fnvWordsAVX2,
	murmur3Strings: murmur3StringsAVX2, sparkStrings: sparkStringsAVX2, murmur2Strings: murmur2StringsAVX2,
	murmur3Packed: murmur3PackedAVX2, bigEndian: bigEndianAVX2, combine: combineAVX2,
	scale: scaleAVX2, modulo: moduloAVX2, modulo64: modulo64AVX2,
}

var hashingAVX512 = hashing{
	murmur3Words: murmur3WordsAVX512, murmur2Words: murmur2WordsAVX512, crcWords: crcWordsAVX512, fnvWords: fnvWordsAVX512,
	murmur3Strings: murmur3StringsAVX512, sparkStrings: sparkStringsAVX512, murmur2Strings: murmur2StringsAVX512,
	murmur3Packed: murmur3PackedAVX512, bigEndian: bigEndianAVX512, combine: combineAVX512,
	scale: scaleAVX512, modulo: moduloAVX512, modulo64: modulo64AVX512,
}
