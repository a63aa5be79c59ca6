import java.util.List;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Administers users and ACLs. */
final class Access {
  private Access() {}

  static void addScramUser(Call call) throws ExecutionException, InterruptedException {
    String name = call.argument("name").asText();
    String password = call.argument("password").asText();
    try (Admin admin = Topics.admin(call)) {
      for (var mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
        var info = new ScramCredentialInfo(mechanism, 4096);
        var user = new UserScramCredentialUpsertion(name, info, password);
        admin.alterUserScramCredentials(List.of(user)).all().get();
      }
    }
  }

  static void allow(Call call) throws ExecutionException, InterruptedException {
    var topic = new ResourcePattern(ResourceType.TOPIC, call.topic(), PatternType.LITERAL);
    var operation = AclOperation.valueOf(call.argument("operation").asText());
    String principal = "User:" + call.argument("user").asText();
    var entry = new AccessControlEntry(principal, "*", operation, AclPermissionType.ALLOW);
    try (Admin admin = Topics.admin(call)) {
      admin.createAcls(List.of(new AclBinding(topic, entry))).all().get();
    }
  }
}
