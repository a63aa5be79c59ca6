import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Apache's client as a contestant. rules/src/racer.rs has the rules. */
final class Racer {
  private static final long PACE = 100_000;
  private static final long TRANSACTION_RECORDS = 100_000;
  private static final List<Header> HEADERS =
      List.of(new RecordHeader("createdate", "2024-08-05T00:00:00.000000Z".getBytes(UTF_8)));

  private final KafkaProducer<byte[], byte[]> producer;
  /** Made once, since a send changes none. */
  private final List<ProducerRecord<byte[], byte[]>> samples;

  private Racer(Properties settings, Path file) throws Exception {
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    samples = Files.readAllLines(file).stream().map(Racer::sample).toList();
  }

  public static void main(String[] args) throws Exception {
    Properties settings = new Properties();
    for (String setting : Arrays.copyOfRange(args, 3, args.length)) {
      String[] pair = setting.split("=", 2);
      settings.put(pair[0], pair[1]);
    }
    Racer racer = new Racer(settings, Path.of(args[2]));
    if (args[0].equals("transactions")) {
      racer.producer.initTransactions();
    }
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      int records = Integer.parseInt(line);
      long[] latencies =
          switch (args[0]) {
            case "flood" -> racer.flood(records, Integer.parseInt(args[1]));
            case "transactions" -> racer.transact(records);
            case "one-by-one" -> racer.oneByOne(records);
            case "paced" -> racer.pace(records);
            default -> throw new IllegalArgumentException(args[0]);
          };
      System.out.println(
          Arrays.stream(latencies).mapToObj(Long::toString).collect(Collectors.joining(" ")));
    }
  }

  private static ProducerRecord<byte[], byte[]> sample(String line) {
    String[] fields = line.split("\t");
    String topic = fields[0].intern();
    byte[] value = fields[2].getBytes(UTF_8);
    return fields[1].isEmpty()
        ? new ProducerRecord<>(topic, value)
        : new ProducerRecord<>(topic, null, fields[1].getBytes(UTF_8), value, HEADERS);
  }

  private ProducerRecord<byte[], byte[]> sample(long index) {
    return samples.get((int) (index % samples.size()));
  }

  private void sendAll(long from, long count) {
    for (long index = from; index < from + count; index++) {
      producer.send(sample(index));
    }
  }

  private long[] flood(long records, int threads) throws InterruptedException {
    List<Thread> senders = new ArrayList<>();
    for (long thread = 0; thread < threads; thread++) {
      long from = thread * samples.size() / threads;
      long count = (records + thread) / threads;
      senders.add(new Thread(() -> sendAll(from, count)));
    }
    senders.forEach(Thread::start);
    for (Thread sender : senders) {
      sender.join();
    }
    producer.flush();
    return new long[0];
  }

  private long[] transact(long records) {
    for (long from = 0; from < records; from += TRANSACTION_RECORDS) {
      producer.beginTransaction();
      sendAll(from, Math.min(TRANSACTION_RECORDS, records - from));
      producer.commitTransaction();
    }
    return new long[0];
  }

  private long[] oneByOne(int records) throws Exception {
    long[] latencies = new long[records];
    for (int index = 0; index < records; index++) {
      long start = System.nanoTime();
      producer.send(sample(index)).get();
      latencies[index] = System.nanoTime() - start;
    }
    return latencies;
  }

  private long[] pace(int records) throws InterruptedException {
    long[] latencies = new long[records];
    CountDownLatch outstanding = new CountDownLatch(records);
    long start = System.nanoTime();
    for (int index = 0; index < records; index++) {
      int slot = index;
      long due = start + index * 1_000_000_000L / PACE;
      while (System.nanoTime() < due) {
        LockSupport.parkNanos(due - System.nanoTime());
      }
      producer.send(
          sample(index),
          (metadata, error) -> {
            latencies[slot] = System.nanoTime() - due;
            outstanding.countDown();
          });
    }
    outstanding.await();
    return latencies;
  }
}
