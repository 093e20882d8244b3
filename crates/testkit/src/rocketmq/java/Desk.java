import com.alibaba.fastjson.JSON;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;

/**
 * Does with RocketMQ's own client what a test asks, in one JVM. Arguments: the name server, and the two keys.
 *
 * <p>Each line of input is a JSON array of words. Each gets a line of output: {"Ok": result} or {"Err": text}.
 */
@SuppressWarnings("deprecation") // Its successor cannot be asked for all that there is now.
public final class Desk {
    private static final int PULL_SIZE = 1024;
    /** One answer takes about this many records of a queue, so that a long topic fits the heap. */
    private static final int READ_SIZE = 4096;

    private final RPCHook signer;
    private final DefaultMQAdminExt admin;
    private final DefaultMQPullConsumer consumer;
    /** For each reader, how far it has got in each queue. */
    private final Map<String, Map<MessageQueue, Long>> offsets = new HashMap<>();

    private Desk(String nameServer, RPCHook signer) throws Exception {
        this.signer = signer;
        admin = new DefaultMQAdminExt(signer, 30_000);
        admin.setNamesrvAddr(nameServer);
        admin.start();
        consumer = new DefaultMQPullConsumer("desk", signer);
        consumer.setNamesrvAddr(nameServer);
        consumer.setPollNameServerInterval(1000);
        consumer.start();
    }

    public static void main(String[] args) throws Exception {
        var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        System.setOut(System.err);
        var desk = new Desk(args[0], new AclClientRPCHook(new SessionCredentials(args[1], args[2])));
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            Map<String, Object> reply;
            try {
                reply = Map.of("Ok", desk.serve(JSON.parseArray(line, String.class).toArray(String[]::new)));
            } catch (Exception | OutOfMemoryError failure) {
                reply = Map.of("Err", failure.toString());
            }
            output.println(JSON.toJSONString(reply));
        }
        System.exit(0);
    }

    private Object serve(String[] words) throws Exception {
        return switch (words[0]) {
            case "brokers" -> brokers();
            case "create" -> create(words[1], words[2], Integer.parseInt(words[3]));
            case "configure" -> configure(words[1], words[2], words[3]);
            case "queues" -> queues(words[1], words[2]);
            case "count" -> count(words[1]);
            case "read" -> read(words[1], offsets.computeIfAbsent(words[2], reader -> new HashMap<>()));
            case "race" -> new Race(Path.of(words[2])).send(admin.getNamesrvAddr(), signer, words[1], words[3]);
            case "compare" -> new Race(Path.of(words[2])).compare(consumer, words[1]);
            default -> throw new IllegalArgumentException(words[0]);
        };
    }

    private List<String> brokers() throws Exception {
        var brokers = admin.examineBrokerClusterInfo().getBrokerAddrTable().values();
        return brokers.stream().flatMap(broker -> broker.getBrokerAddrs().values().stream()).toList();
    }

    private boolean create(String address, String topic, int queues) throws Exception {
        admin.createAndUpdateTopicConfig(address, new TopicConfig(topic, queues, queues, 6));
        return true;
    }

    private boolean configure(String address, String name, String value) throws Exception {
        var settings = new Properties();
        settings.put(name, value);
        admin.updateBrokerConfig(address, settings);
        return true;
    }

    private long queues(String topic, String broker) throws Exception {
        var queues = consumer.fetchSubscribeMessageQueues(topic);
        return queues.stream().filter(queue -> queue.getBrokerName().equals(broker)).count();
    }

    private long count(String topic) throws Exception {
        long count = 0;
        for (MessageQueue queue : consumer.fetchSubscribeMessageQueues(topic)) {
            count += consumer.maxOffset(queue);
        }
        return count;
    }

    /** Offsets move only if all goes well, so that a failed read can be made again. */
    private List<Map<String, Object>> read(String topic, Map<MessageQueue, Long> known) throws Exception {
        var records = new ArrayList<Map<String, Object>>();
        var reached = new HashMap<>(known);
        for (MessageQueue queue : consumer.fetchSubscribeMessageQueues(topic)) {
            PullResult result;
            int most = records.size() + READ_SIZE;
            long offset;
            do {
                offset = reached.getOrDefault(queue, 0L);
                result = consumer.pull(queue, "*", offset, PULL_SIZE);
                if (result.getPullStatus() == PullStatus.FOUND) {
                    result.getMsgFoundList().forEach(message -> records.add(describe(queue, message)));
                }
                // The offsets of a static topic's queue have a gap where it has moved.
                reached.put(queue, Math.max(offset, result.getNextBeginOffset()));
            } while (result.getNextBeginOffset() > offset && records.size() < most);
        }
        known.putAll(reached);
        return records;
    }

    private static Map<String, Object> describe(MessageQueue queue, MessageExt message) {
        var record = new HashMap<String, Object>();
        record.put("broker", queue.getBrokerName());
        record.put("queue", message.getQueueId());
        record.put("id", message.getMsgId());
        record.put("keys", message.getKeys());
        record.put("tags", message.getTags());
        record.put("properties", message.getProperties());
        record.put("body", new String(message.getBody(), StandardCharsets.UTF_8));
        return record;
    }
}
