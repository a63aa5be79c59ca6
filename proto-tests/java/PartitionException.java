package io.confluent.connect.storage.errors;

import org.apache.kafka.connect.errors.ConnectException;

/** Stands in for the S3 sink's exception, whose jar is not on Maven Central. */
public final class PartitionException extends ConnectException {
  private static final long serialVersionUID = 1;

  public PartitionException(String message) {
    super(message);
  }
}
