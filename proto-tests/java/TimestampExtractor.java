package io.confluent.connect.storage.partitioner;

import java.util.Map;
import org.apache.kafka.connect.connector.ConnectRecord;

/** Stands in for the S3 sink's interface, whose jar is not on Maven Central. */
public interface TimestampExtractor {
  void configure(Map<String, Object> settings);

  Long extract(ConnectRecord<?> record);
}
