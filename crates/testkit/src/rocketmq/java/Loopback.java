import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Arrays;

/**
 * Runs a server's main class so that it listens on loopback only. Arguments: the class, then its own.
 *
 * <p>RocketMQ 4.9 ignores bindAddress, and so does the replication port of 5.x. Both ask Java for the wildcard
 * address, which is replaced here.
 */
public final class Loopback {
    private Loopback() {}

    public static void main(String[] args) throws ReflectiveOperationException {
        Object resolver = open(InetAddress.class, "impl").get(null);
        open(resolver.getClass(), "anyLocalAddress").set(resolver, InetAddress.getLoopbackAddress());
        if (!new InetSocketAddress(0).getAddress().isLoopbackAddress()) {
            throw new IllegalStateException("this Java cannot be kept to loopback");
        }
        Object rest = Arrays.copyOfRange(args, 1, args.length);
        Class.forName(args[0]).getMethod("main", String[].class).invoke(null, rest);
    }

    private static Field open(Class<?> owner, String name) throws NoSuchFieldException {
        Field field = owner.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
