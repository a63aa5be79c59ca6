import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** Writes each record that it gets to a file named after the connector, and reports tombstones. */
public final class RecordingSink extends SinkConnector {
  private Map<String, String> settings;

  @Override
  public void start(Map<String, String> settings) {
    this.settings = settings;
  }

  @Override
  public Class<? extends Task> taskClass() {
    return Recorder.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int tasks) {
    return IntStream.range(0, tasks).mapToObj(task -> settings).toList();
  }

  @Override
  public void stop() {}

  @Override
  public ConfigDef config() {
    return new ConfigDef();
  }

  @Override
  public String version() {
    return "1";
  }

  /** The task. */
  public static final class Recorder extends SinkTask {
    private static final ObjectMapper JSON = new ObjectMapper();
    private Map<String, String> settings;

    @Override
    public void start(Map<String, String> settings) {
      this.settings = settings;
    }

    @Override
    public void put(Collection<SinkRecord> records) {
      for (SinkRecord record : records) {
        if (record.value() == null) {
          context.errantRecordReporter().report(record, new DataException("A tombstone"));
        } else {
          Object delivery = Delivery.describe(record, settings);
          append(List.of(record.kafkaPartition(), record.kafkaOffset(), delivery));
        }
      }
    }

    private void append(Object line) {
      Path file = Path.of(settings.get("name") + ".jsonl");
      try {
        String text = JSON.writeValueAsString(line) + "\n";
        Files.writeString(file, text, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public void stop() {}

    @Override
    public String version() {
      return "1";
    }
  }
}
