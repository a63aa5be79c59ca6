import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Limits what clients may do: ACLs and quotas. */
final class Limits {
  private Limits() {}

  static void denyWrites(Call call) throws ExecutionException, InterruptedException {
    var topic = new ResourcePattern(ResourceType.TOPIC, call.topic(), PatternType.LITERAL);
    var allow = new AccessControlEntry("User:*", "*", AclOperation.ALL, AclPermissionType.ALLOW);
    var deny = new AccessControlEntry("User:*", "*", AclOperation.WRITE, AclPermissionType.DENY);
    List<AclBinding> acls = List.of(new AclBinding(topic, allow), new AclBinding(topic, deny));
    try (Admin admin = Topics.admin(call)) {
      admin.createAcls(acls).all().get();
    }
  }

  static void setProduceQuota(Call call) throws ExecutionException, InterruptedException {
    String clientId = call.argument("client_id").asText();
    var client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, clientId));
    var rate = new ClientQuotaAlteration.Op("producer_byte_rate", call.argument("rate").asDouble());
    var quota = new ClientQuotaAlteration(client, List.of(rate));
    try (Admin admin = Topics.admin(call)) {
      admin.alterClientQuotas(List.of(quota)).all().get();
    }
  }
}
