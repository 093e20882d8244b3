import com.alibaba.fastjson.JSON;
import java.io.BufferedReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.rocketmq.client.consumer.DefaultMQPullConsumer;
import org.apache.rocketmq.client.consumer.PullResult;
import org.apache.rocketmq.client.consumer.PullStatus;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageBatch;
import org.apache.rocketmq.common.message.MessageClientIDSetter;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;
import org.apache.rocketmq.remoting.RPCHook;

/** The Java client's side of the benchmark, for a file of messages whose key is their column `id`, and a topic of one queue. */
@SuppressWarnings("deprecation") // As in Desk.
record Race(Path file) {
    /** Sends them in order, and returns the seconds that took. Batches are made and encoded before the clock starts. */
    double send(String nameServer, RPCHook signer, String topic, String batchSize) throws Exception {
        List<MessageBatch> batches = batches(topic, Integer.parseInt(batchSize));
        var producer = new DefaultMQProducer("race", signer);
        producer.setNamesrvAddr(nameServer);
        producer.setSendMsgTimeout(30_000);
        producer.start();
        try {
            MessageQueue queue = producer.fetchPublishMessageQueues(topic).get(0);
            System.gc();
            long began = System.nanoTime();
            for (MessageBatch batch : batches) {
                if (producer.send((Message) batch, queue).getSendStatus() != SendStatus.SEND_OK) {
                    throw new IllegalStateException("a batch was not stored");
                }
            }
            return (System.nanoTime() - began) / 1e9;
        } finally {
            producer.shutdown();
        }
    }

    /** Returns how many of the topic's first messages are those of the file, in its order. */
    long compare(DefaultMQPullConsumer consumer, String topic) throws Exception {
        MessageQueue queue = consumer.fetchSubscribeMessageQueues(topic).iterator().next();
        long same = 0;
        try (BufferedReader lines = Files.newBufferedReader(file)) {
            for (PullResult found; (found = consumer.pull(queue, "*", same, 1024)).getPullStatus() == PullStatus.FOUND; ) {
                for (MessageExt message : found.getMsgFoundList()) {
                    if (!new String(message.getBody(), StandardCharsets.UTF_8).equals(lines.readLine())) {
                        return same;
                    }
                    same++;
                }
            }
        }
        return same;
    }

    private List<MessageBatch> batches(String topic, int size) throws Exception {
        var batches = new ArrayList<MessageBatch>();
        var messages = new ArrayList<Message>();
        try (BufferedReader lines = Files.newBufferedReader(file)) {
            for (String line = lines.readLine(); line != null; ) {
                messages.add(message(topic, line));
                line = lines.readLine();
                if (messages.size() == size || line == null) {
                    MessageBatch batch = MessageBatch.generateFromList(messages);
                    MessageClientIDSetter.setUniqID(batch);
                    batch.setBody(batch.encode());
                    // Only the encoded form is sent.
                    messages.forEach(message -> message.setBody(null));
                    messages.clear();
                    batches.add(batch);
                }
            }
        }
        return batches;
    }

    private static Message message(String topic, String line) {
        var change = JSON.parseObject(line);
        String table = change.getString("table");
        String key = change.getString("database") + "." + table + ":" + change.getJSONObject("data").getString("id");
        var message = new Message(topic, table, key, line.getBytes(StandardCharsets.UTF_8));
        MessageClientIDSetter.setUniqID(message);
        return message;
    }
}
