import java.util.Arrays;
import java.util.stream.Collectors;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.RetryForever;

/**
 * Members HOST: connects Curator to that one server, and prints each list of servers that it learns.
 * Once it is connected to another server, it writes a node and ends.
 */
public final class Members {
    public static void main(String[] arguments) throws Exception {
        CuratorFramework client = CuratorFrameworkFactory.newClient(arguments[0], new RetryForever(50));
        client.start();
        client.blockUntilConnected();
        String shown = "";
        for (boolean moved = false; !moved; Thread.sleep(20)) {
            String known = Arrays.stream(
                    client.getZookeeperClient().getCurrentConnectionString().split(","))
                    .sorted().collect(Collectors.joining(","));
            if (!known.equals(shown)) {
                System.out.println(known);
            }
            shown = known;
            String state = client.getZookeeperClient().getZooKeeper().toString();
            moved = known.split(",").length == 3 && state.contains("State:CONNECTED")
                    && !state.contains(arguments[0]);
        }
        client.create().forPath("/moved");
        System.out.println("wrote after moving");
        client.close();
    }
}
