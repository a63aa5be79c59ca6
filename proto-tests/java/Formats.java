import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericFixed;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

/** Decodes values with Apache Avro and Connect's JsonConverter, and formats times with java.time. */
final class Formats {
  private Formats() {}

  static void avro(Call call) throws IOException {
    Schema schema = new Schema.Parser().parse(call.argument("schema").asText());
    GenericData data = new GenericData();
    data.addLogicalTypeConversion(new Conversions.DecimalConversion());
    GenericDatumReader<Object> reader = new GenericDatumReader<>(schema, schema, data);
    for (byte[] value : call.argument("values", byte[][].class)) {
      BinaryDecoder decoder = DecoderFactory.get().binaryDecoder(value, null);
      call.emit(plain(reader.read(null, decoder)));
      if (!decoder.isEnd()) {
        throw new IOException("bytes follow the datum");
      }
    }
  }

  static void connectJson(Call call) throws IOException {
    try (JsonConverter converter = new JsonConverter()) {
      converter.configure(Map.of("schemas.enable", "true"), false);
      for (byte[] value : call.argument("values", byte[][].class)) {
        call.emit(plain(converter.toConnectData("topic", value).value()));
      }
    }
  }

  /** For each case the text, and the instant that the text parses to, if it does. */
  static void times(Call call) throws IOException {
    for (JsonNode each : call.argument("cases")) {
      DateTimeFormatter formatter =
          DateTimeFormatter.ofPattern(each.get("pattern").asText(), Locale.US)
              .withZone(ZoneId.of(each.get("zone").asText()));
      String text = formatter.format(Instant.parse(each.get("time").asText()));
      try {
        call.emit(new String[] {text, formatter.parse(text, Instant::from).toString()});
      } catch (DateTimeParseException e) {
        call.emit(new String[] {text, null});
      }
    }
  }

  /** What Jackson can print. A Date is text, so that a test can tell it from a plain number. */
  private static Object plain(Object value) {
    Map<String, Object> members = new HashMap<>();
    if (value instanceof GenericRecord record) {
      record.getSchema().getFields().forEach(it -> members.put(it.name(), plain(record.get(it.pos()))));
    } else if (value instanceof Struct struct) {
      struct.schema().fields().forEach(it -> members.put(it.name(), plain(struct.get(it))));
    } else if (value instanceof Map<?, ?> map) {
      map.forEach((key, item) -> members.put(key.toString(), plain(item)));
    } else if (value instanceof List<?> list) {
      return list.stream().map(Formats::plain).toList();
    } else {
      return scalar(value);
    }
    return members;
  }

  private static Object scalar(Object value) {
    if (value instanceof Date date) {
      return date.toInstant().toString();
    } else if (value instanceof GenericFixed fixed) {
      return fixed.bytes();
    } else if (value instanceof BigDecimal decimal) {
      return decimal.doubleValue();
    }
    boolean isKnown =
        value instanceof Number
            || value instanceof Boolean
            || value instanceof byte[]
            || value instanceof ByteBuffer;
    return value == null || isKnown ? value : value.toString();
  }
}
