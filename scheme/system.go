package scheme

import (
	"cmp"
	"math"
	"slices"

	"github.com/cleave-go/cleave/internal/routing"
)

// A System is a program whose placement a [Hash] matches bit for bit. The zero value is cleave's default hash.
type System string

// The systems, spelt as on the command line.
const (
	CuDF       System = "cudf"        // hash_partition, from release 26.02
	CuDFLegacy System = "cudf-legacy" // the same, from 23.04 to 25.12
	Spark      System = "spark"       // Spark SQL's hash(), repartition and bucketBy
	Iceberg    System = "iceberg"     // the bucket transform
	Kafka      System = "kafka"       // the Java producer's default partitioner, with the stock serializers
	Picodata   System = "picodata"    // bucket_id
	RisingWave System = "risingwave"  // vnodes
	MongrelDB  System = "mongreldb"   // Hash partitioning; see [Mongrel] for the others
)

// Systems returns every system but the default.
func Systems() []System {
	var names []System
	for _, s := range systems[1:] {
		names = append(names, s.name)
	}
	return names
}

// A system is all that sets one apart. To match another, add it to systems.
type system struct {
	name System
	rule routing.Rule
	// encode gives a key that is neither nested nor of the null type its encoding and domain. It returns false for a
	// type that has no place.
	encode func(h *Hash, k *routing.Key) bool
	takes  string // the key types, for messages

	buckets    int64 // the most
	firstLabel int64
	seeded     bool
	nests      bool
}

const (
	cudfTypes = "bool, integers, float32, float64, strings, date32, timestamps, durations and decimals of up to 128 bits"
	maxVnodes = 1 << 15
)

var systems = []system{
	{
		encode: encodeDefault, buckets: routing.MaxPartitions, seeded: true, nests: true,
		takes: "every type but maps, unions, intervals and decimals of a scale above 38",
	},
	{
		name: CuDF, rule: routing.Rule{Fold: routing.Combine, Reduction: routing.Modulo},
		encode: encodeCuDF, buckets: math.MaxInt32, seeded: true, takes: cudfTypes,
	},
	{
		name: CuDFLegacy, rule: routing.Rule{Fold: routing.CombineWithSeed, Reduction: routing.Modulo},
		encode: encodeCuDF, buckets: math.MaxInt32, seeded: true, takes: cudfTypes + ", not dictionary-encoded",
	},
	{
		name: Spark, rule: routing.Rule{Function: routing.SparkMurmur3, Fold: routing.ChainValues, Reduction: routing.SignedModulo, Seed: 42},
		encode: encodeSpark, buckets: math.MaxInt32, nests: true,
		takes: "bool, integers, float32, float64, decimals of up to 38 digits, strings, binary, date32, " +
			"times, timestamps and durations no finer than microseconds, structs and lists",
	},
	{
		name: Iceberg, rule: routing.Rule{Reduction: routing.MaskedModulo, NullPartition: true},
		encode: encodeIceberg, buckets: math.MaxInt32,
		takes: "integers but uint64, decimals of up to 38 digits, strings, binary, uuid, date32, time64[us] and timestamps",
	},
	{
		name: Kafka, rule: routing.Rule{Function: routing.Murmur2, Reduction: routing.MaskedModulo, Seed: 0x9747B28C, NullPartition: true},
		encode: encodeKafka, buckets: math.MaxInt32,
		takes: "bool, int16, int32, int64, float32, float64, strings, uuid, and any serialized key as binary",
	},
	{
		name: Picodata, rule: routing.Rule{Fold: routing.Join, Reduction: routing.Modulo, Seed: 13, NullBytes: "\xC0"},
		encode: encodePicodata, buckets: routing.MaxPartitions, firstLabel: 1,
		takes: "bool, integers, float32, float64, strings, uuid, timestamps with a zone, " +
			"and decimals of up to 38 digits and a scale up to 38 (28 in the binary format)",
	},
	{
		name: RisingWave, rule: routing.Rule{Function: routing.CRC32, Fold: routing.Join, Reduction: routing.Modulo, NullBytes: "\xF0\xFF\xFF\xFF"},
		encode: encodeRisingWave, buckets: maxVnodes,
		takes: "bool, integers, floats, decimals of up to 38 digits with no negative scale, strings, binary, uuid, " +
			"date32, times and timestamps",
	},
	{
		name: MongrelDB, rule: routing.Rule{Function: routing.FNV1a, Fold: routing.Join, Reduction: routing.Modulo, NullBytes: mongrelNull},
		encode: encodeMongrel, buckets: routing.MaxPartitions,
		takes: "bool, integers, strings, binary, uuid, and timestamps no finer than microseconds",
	},
}

// entry returns nil for an unknown system.
func (s System) entry() *system {
	if i := slices.IndexFunc(systems, func(entry system) bool { return entry.name == s }); i >= 0 {
		return &systems[i]
	}
	return nil
}

func (s System) title() string { return cmp.Or(string(s), "the default hash") }
