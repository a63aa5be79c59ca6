// franz-go as a contestant. rules/src/racer.rs has the rules.
package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	pace               = 100_000
	transactionRecords = 100_000
)

var (
	ctx     = context.Background()
	headers = []kgo.RecordHeader{{Key: "createdate", Value: []byte("2024-08-05T00:00:00.000000Z")}}
	// Records are reused, which is its fastest route.
	spares = sync.Pool{New: func() any { return new(kgo.Record) }}
	codecs = map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"gzip":   kgo.GzipCompression().WithLevel(6),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		// Its default level is the counterpart of zstd's 3.
		"zstd": kgo.ZstdCompression(),
	}
)

type sample struct {
	topic      string
	key, value []byte
}

type racer struct {
	client  *kgo.Client
	samples []sample
}

func main() {
	mode, threads := os.Args[1], must(strconv.Atoi(os.Args[2]))
	r := racer{must(kgo.NewClient(options(os.Args[4:])...)), readSamples(os.Args[3])}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var latencies []int64
		switch records := must(strconv.Atoi(input.Text())); mode {
		case "flood":
			r.flood(records, threads)
		case "transactions":
			r.transact(records)
		case "one-by-one":
			latencies = r.oneByOne(records)
		case "paced":
			latencies = r.pace(records)
		default:
			log.Fatalf("no mode is called %s", mode)
		}
		fmt.Println(strings.Trim(fmt.Sprint(latencies), "[]"))
	}
}

// Idempotence and acks=all are its defaults.
func options(settings []string) []kgo.Opt {
	options := []kgo.Opt{kgo.MaxBufferedRecords(math.MaxInt32)}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		number, _ := strconv.Atoi(value)
		switch key {
		case "bootstrap.servers":
			options = append(options, kgo.SeedBrokers(value))
		case "buffer.memory":
			options = append(options, kgo.MaxBufferedBytes(number))
		case "linger.ms":
			options = append(options, kgo.ProducerLinger(time.Duration(number)*time.Millisecond))
		case "batch.size":
			sticky := kgo.UniformBytesPartitioner(number, true, true, nil)
			options = append(options, kgo.ProducerBatchMaxBytes(int32(number)), kgo.RecordPartitioner(sticky))
		case "compression.type":
			options = append(options, kgo.ProducerBatchCompression(codecs[value]))
		case "transactional.id":
			options = append(options, kgo.TransactionalID(value))
		case "ssl.truststore.location":
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(must(os.ReadFile(value)))
			options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
		}
	}
	return options
}

func readSamples(path string) (samples []sample) {
	for line := range bytes.Lines(must(os.ReadFile(path))) {
		fields := bytes.Split(bytes.TrimSuffix(line, []byte("\n")), []byte("\t"))
		samples = append(samples, sample{string(fields[0]), fields[1], fields[2]})
	}
	return samples
}

func (r racer) record(index int) *kgo.Record {
	sample, record := &r.samples[index%len(r.samples)], spares.Get().(*kgo.Record)
	*record = kgo.Record{Topic: sample.topic, Value: sample.value}
	if len(sample.key) > 0 {
		record.Key, record.Headers = sample.key, headers
	}
	return record
}

func release(record *kgo.Record, err error) {
	check(err)
	spares.Put(record)
}

func (r racer) sendAll(from, count int) {
	for index := from; index < from+count; index++ {
		r.client.Produce(ctx, r.record(index), release)
	}
}

func (r racer) flood(records, threads int) {
	var senders sync.WaitGroup
	for thread := range threads {
		senders.Go(func() { r.sendAll(thread*len(r.samples)/threads, (records+thread)/threads) })
	}
	senders.Wait()
	check(r.client.Flush(ctx))
}

func (r racer) transact(records int) {
	for from := 0; from < records; from += transactionRecords {
		check(r.client.BeginTransaction())
		r.sendAll(from, min(transactionRecords, records-from))
		check(r.client.Flush(ctx))
		check(r.client.EndTransaction(ctx, kgo.TryCommit))
	}
}

func (r racer) oneByOne(records int) []int64 {
	latencies := make([]int64, records)
	for index := range records {
		start := time.Now()
		release(r.client.ProduceSync(ctx, r.record(index)).First())
		latencies[index] = time.Since(start).Nanoseconds()
	}
	return latencies
}

func (r racer) pace(records int) []int64 {
	latencies, start := make([]int64, records), time.Now()
	var outstanding sync.WaitGroup
	outstanding.Add(records)
	for index := range records {
		due := start.Add(time.Duration(index) * time.Second / pace)
		// time.Sleep rounds up to a millisecond, which would count as latency.
		for time.Until(due) > 0 {
			pause := syscall.NsecToTimespec(time.Until(due).Nanoseconds())
			_ = syscall.Nanosleep(&pause, nil)
		}
		r.client.Produce(ctx, r.record(index), func(record *kgo.Record, err error) {
			latencies[index] = time.Since(due).Nanoseconds()
			release(record, err)
			outstanding.Done()
		})
	}
	outstanding.Wait()
	return latencies
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
