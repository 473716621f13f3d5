import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryForever;

/**
 * Recipes HOSTS LEADER-PID: runs Curator's recipes with a client on each member, and kills the
 * leader half way. The leader must be the first of HOSTS.
 */
public final class Recipes {
    private static final int TURNS = 30;
    private static final AtomicInteger holders = new AtomicInteger();
    private static final AtomicInteger turns = new AtomicInteger();
    private static final AtomicInteger reconnections = new AtomicInteger();

    private static void check(boolean condition, String what) {
        if (!condition) {
            System.err.println("FAILED: " + what);
            Runtime.getRuntime().halt(1);
        }
    }

    /** The test's own time limit ends a wait that is in vain. */
    private static void await(String what, Callable<Boolean> condition) throws Exception {
        System.out.println("waiting for " + what);
        while (!condition.call()) {
            Thread.sleep(20);
        }
    }

    private static long sessionOf(CuratorFramework client) throws Exception {
        return client.getZookeeperClient().getZooKeeper().getSessionId();
    }

    /** Clients choose a server at random, so this tries until one has chosen `host`. */
    private static CuratorFramework connect(String hosts, String host) throws Exception {
        CuratorFramework client =
                CuratorFrameworkFactory.newClient(hosts, 30000, 30000, new RetryForever(50));
        client.start();
        client.blockUntilConnected();
        String state = client.getZookeeperClient().getZooKeeper().toString();
        if (!state.contains("/" + host + " lastZxid")) {
            client.close();
            return connect(hosts, host);
        }
        client.getConnectionStateListenable().addListener((from, now) -> {
            check(now != ConnectionState.LOST, "a session was lost");
            if (now == ConnectionState.RECONNECTED) {
                reconnections.incrementAndGet();
            }
        });
        return client;
    }

    private static Void work(CuratorFramework client, ProcessHandle leader) throws Exception {
        InterProcessLock mutex = new InterProcessMutex(client, "/mutex");
        InterProcessReadWriteLock shared = new InterProcessReadWriteLock(client, "/shared");
        DistributedAtomicLong counter =
                new DistributedAtomicLong(client, "/counter", new RetryForever(5));
        for (int turn = 0; turn < TURNS; turn++) {
            shared.readLock().acquire();
            mutex.acquire();
            check(holders.incrementAndGet() == 1, "two clients hold the mutex");
            // Here no increment is under way: Curator repeats one whose reply was lost.
            if (turns.incrementAndGet() == TURNS) {
                leader.destroyForcibly();
                await("the leader's client to move", () -> reconnections.get() > 0);
            }
            check(counter.increment().succeeded(), "an increment failed");
            holders.decrementAndGet();
            mutex.release();
            shared.readLock().release();
        }
        shared.writeLock().acquire();
        check(holders.get() == 0, "a reader is at work beside a writer");
        shared.writeLock().release();
        for (int turn = 0; turn < TURNS; turn++) {
            while (!new DistributedAtomicLong(client, "/contended", new RetryForever(5))
                    .increment().succeeded()) {
                Thread.yield();
            }
        }
        return null;
    }

    private static long valueOf(CuratorCache cache, String path) {
        return cache.get(path).map(node -> java.nio.ByteBuffer.wrap(node.getData()).getLong())
                .orElse(0L);
    }

    public static void main(String[] arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
            error.printStackTrace();
            check(false, thread.getName());
        });
        ProcessHandle leader = ProcessHandle.of(Long.parseLong(arguments[1])).orElseThrow();
        List<CuratorFramework> clients = new ArrayList<>();
        List<Long> sessions = new ArrayList<>();
        List<LeaderLatch> latches = new ArrayList<>();
        List<CuratorCache> caches = new ArrayList<>();
        List<Callable<Void>> jobs = new ArrayList<>();
        for (String host : arguments[0].split(",")) {
            CuratorFramework client = connect(arguments[0], host);
            clients.add(client);
            sessions.add(sessionOf(client));
            latches.add(new LeaderLatch(client, "/latch"));
            caches.add(CuratorCache.build(client, "/"));
            jobs.add(() -> work(client, leader));
        }
        for (int i = 0; i < clients.size(); i++) {
            latches.get(i).start();
            caches.get(i).start();
        }
        ExecutorService pool = Executors.newCachedThreadPool();
        for (Future<Void> job : pool.invokeAll(jobs)) {
            job.get();
        }
        long total = (long) TURNS * clients.size();
        for (CuratorCache cache : caches) {
            await("a cache", () -> valueOf(cache, "/counter") >= total
                    && valueOf(cache, "/contended") >= total);
            check(valueOf(cache, "/counter") == total, "the counter is not exact");
            check(valueOf(cache, "/contended") == total, "the contended counter is not exact");
        }
        while (!latches.isEmpty()) {
            await("a latch", () -> latches.stream().anyMatch(LeaderLatch::hasLeadership));
            LeaderLatch[] leading =
                    latches.stream().filter(LeaderLatch::hasLeadership).toArray(LeaderLatch[]::new);
            check(leading.length == 1, "two latches lead");
            leading[0].close();
            latches.remove(leading[0]);
        }
        for (int i = 0; i < clients.size(); i++) {
            check(sessionOf(clients.get(i)) == sessions.get(i), "a session was replaced");
        }
        System.exit(0);
    }
}
