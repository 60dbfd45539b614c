import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.processor.internals.InternalProcessorContext;
import org.apache.kafka.streams.processor.internals.ProcessorNode;
import org.apache.kafka.streams.processor.internals.ProcessorRecordContext;
import org.apache.kafka.streams.state.KeyValueStore;

/** Validates, skips a repeated id, scores in batches, decides at the default costs, and books by the minute. */
final class Decide implements Processor<byte[], byte[], byte[], byte[]> {
    private static final int BATCH = Integer.getInteger("batch");
    private static final int PROFIT = 6, FIGURES = 7; // after alerts, permits and the confusion matrix
    private static final byte[] SEEN = {1};

    private final Scorer scorer;
    private final FloatBuffer matrix;
    private final List<Transaction> pending = new ArrayList<>();
    private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
    private InternalProcessorContext<byte[], byte[]> context;
    private ProcessorNode<?, ?, ?, ?> node;
    private ProcessorRecordContext lastRecord;
    private KeyValueStore<byte[], byte[]> ids;
    private KeyValueStore<Long, byte[]> minutes;

    Decide(Scorer scorer) {
        this.scorer = scorer;
        matrix = ByteBuffer.allocateDirect(BATCH * scorer.features.size() * Float.BYTES)
            .order(ByteOrder.nativeOrder()).asFloatBuffer();
    }

    @Override
    public void init(ProcessorContext<byte[], byte[]> given) {
        context = (InternalProcessorContext<byte[], byte[]>) given;
        node = context.currentNode();
        ids = given.getStateStore("ids");
        minutes = given.getStateStore("minutes");
        given.<BeforeCommit>getStateStore(BeforeCommit.NAME).action = this::decideTheRest;
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
        Transaction transaction;
        try {
            transaction = new Transaction(record.value(), scorer);
        } catch (IOException | RuntimeException error) {
            String letter = "{\"offset\":" + context.offset() + "}";
            context.forward(record.withValue(letter.getBytes(StandardCharsets.UTF_8)), "dead-letters");
            return;
        }
        byte[] id = (transaction.card + "/" + transaction.id).getBytes(StandardCharsets.UTF_8);
        if (ids.putIfAbsent(id, SEEN) != null) return;
        transaction.key = record.key();
        transaction.timestamp = record.timestamp();
        lastRecord = context.recordContext();
        for (double value : transaction.features) matrix.put((float) value);
        pending.add(transaction);
        if (pending.size() == BATCH) decide();
    }

    private void decideTheRest() {
        if (pending.isEmpty()) return;
        context.setCurrentNode(node);
        context.setRecordContext(lastRecord);
        decide();
        context.setCurrentNode(null);
        context.setRecordContext(null);
    }

    private void decide() {
        double[] probabilities = scorer.score(matrix.flip(), pending.size());
        Map<Long, long[]> books = new HashMap<>();
        for (int row = 0; row < probabilities.length; row++) {
            Transaction each = pending.get(row);
            double threshold = Math.min((35 + 0.2 * each.amount) / (5 + 0.9 * each.amount), 0.9);
            boolean alert = probabilities[row] >= threshold;
            byte[] decision = each.decision(alert, probabilities[row], threshold, scorer, buffer);
            context.forward(new Record<>(each.key, decision, each.timestamp), alert ? "alerts" : "permits");
            book(books.computeIfAbsent(each.minute, minute -> new long[FIGURES]), each, alert);
        }
        books.forEach(this::store);
        pending.clear();
        matrix.clear();
    }

    private static void book(long[] figures, Transaction each, boolean alert) {
        figures[alert ? 0 : 1]++;
        if (Double.isNaN(each.fraud)) return;
        boolean fraud = each.fraud == 1;
        figures[(alert ? 2 : 4) + (fraud ? 0 : 1)]++;
        figures[PROFIT] += Math.round(10_000 * (alert ? (fraud ? -30 : -35) : (fraud ? -0.7 : 0.2) * each.amount));
    }

    private void store(Long minute, long[] figures) {
        byte[] stored = minutes.get(minute);
        ByteBuffer before = ByteBuffer.wrap(stored == null ? new byte[FIGURES * Long.BYTES] : stored);
        ByteBuffer after = ByteBuffer.allocate(FIGURES * Long.BYTES);
        for (long figure : figures) after.putLong(before.getLong() + figure);
        minutes.put(minute, after.array());
    }
}
