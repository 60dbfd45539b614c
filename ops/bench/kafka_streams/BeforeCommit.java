import java.util.Map;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.processor.StateStoreContext;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.internals.CacheFlushListener;
import org.apache.kafka.streams.state.internals.CachedStateStore;

/**
 * Runs an action inside each Kafka transaction, just before its commit. Kafka Streams has no public hook for
 * that, so this poses as a cache. It is what lets the job score in batches and still be exactly once.
 */
final class BeforeCommit implements StateStore, CachedStateStore<Object, Object> {
    static final String NAME = "before-commit";
    Runnable action = () -> {};

    @Override public void flushCache() { action.run(); }
    @Override public void clearCache() {}
    @Override public boolean setFlushListener(CacheFlushListener<Object, Object> listener, boolean old) { return false; }
    @Override public String name() { return NAME; }
    @Override public void init(StateStoreContext context, StateStore root) { context.register(root, (key, value) -> {}); }
    @Override public void close() {}
    @Override public boolean persistent() { return false; }
    @Override public boolean isOpen() { return true; }

    static final class Builder implements StoreBuilder<BeforeCommit> {
        @Override public BeforeCommit build() { return new BeforeCommit(); }
        @Override public String name() { return NAME; }
        @Override public Builder withCachingEnabled() { return this; }
        @Override public Builder withCachingDisabled() { return this; }
        @Override public Builder withLoggingEnabled(Map<String, String> config) { return this; }
        @Override public Builder withLoggingDisabled() { return this; }
        @Override public Map<String, String> logConfig() { return Map.of(); }
        @Override public boolean loggingEnabled() { return false; }
    }
}
