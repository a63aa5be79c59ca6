package franker.connect;

import io.confluent.connect.storage.errors.PartitionException;
import io.confluent.connect.storage.partitioner.TimestampExtractor;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.Date;
import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.connect.connector.ConnectRecord;
import org.apache.kafka.connect.data.Timestamp;
import org.apache.kafka.connect.header.Header;

/**
 * Gives the S3 sink the time in the last header named by {@code timestamp.header}: a Timestamp,
 * epoch milliseconds as INT32 or INT64, or text that {@link Instant#parse} accepts. Anything else
 * stops the task.
 */
public final class HeaderTimestampExtractor implements TimestampExtractor {
  private static final String SETTING = "timestamp.header";

  private String name;

  @Override
  public void configure(Map<String, Object> settings) {
    if (!(settings.get(SETTING) instanceof String text) || text.isBlank()) {
      throw new ConfigException(SETTING + " must name the header that holds the time");
    }
    name = text.trim();
  }

  @Override
  public Long extract(ConnectRecord<?> record) {
    Header header = record.headers().lastWithName(name);
    if (header == null || header.schema() == null || header.value() == null) {
      throw refusal(record, "is missing, null or without a schema");
    }
    Object value = header.value();
    if (value instanceof Date date && Timestamp.LOGICAL_NAME.equals(header.schema().name())) {
      return date.getTime();
    }
    if (value instanceof Integer || value instanceof Long) {
      return ((Number) value).longValue();
    }
    if (value instanceof String text) {
      try {
        return Instant.parse(text).toEpochMilli();
      } catch (DateTimeException | ArithmeticException e) {
        throw refusal(record, "is not a time such as 2024-08-05T00:00:00Z");
      }
    }
    throw refusal(record, "is read as " + header.schema() + ", which is not a time");
  }

  private PartitionException refusal(ConnectRecord<?> record, String problem) {
    String place = record.topic() + "-" + record.kafkaPartition();
    return new PartitionException("The header " + name + " of a record in " + place + " " + problem);
  }
}
