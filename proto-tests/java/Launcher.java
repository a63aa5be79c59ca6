import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;

/**
 * Runs the main class named by the first argument, and halts when standard input closes. The test
 * process holds the other end, so the JVM cannot outlive it, however that process ends.
 */
final class Launcher {
  private Launcher() {}

  public static void main(String[] args) throws ReflectiveOperationException {
    Thread watcher = new Thread(Launcher::haltAtEndOfInput, "launcher");
    watcher.setDaemon(true);
    watcher.start();
    Object rest = Arrays.copyOfRange(args, 1, args.length);
    Class.forName(args[0]).getMethod("main", String[].class).invoke(null, rest);
  }

  private static void haltAtEndOfInput() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException e) {
      e.printStackTrace();
    }
    Runtime.getRuntime().halt(1);
  }
}
