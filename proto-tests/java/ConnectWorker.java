import java.util.TimeZone;
import org.apache.kafka.connect.cli.ConnectDistributed;

/** A distributed worker. The arguments are its zone and its file. */
final class ConnectWorker {
  private ConnectWorker() {}

  public static void main(String[] args) {
    TimeZone.setDefault(TimeZone.getTimeZone(args[0]));
    ConnectDistributed.main(new String[] {args[1]});
  }
}
