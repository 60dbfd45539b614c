import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Arrays;

/** One checked transaction, read and written with Jackson's streaming API and its fast number routines. */
final class Transaction {
    private static final JsonFactory JSON = JsonFactory.builder()
        .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
        .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
        .build();

    String id, card, time;
    long minute, timestamp;
    double amount = 80, fraud = Double.NaN;
    final double[] features;
    byte[] key;

    /** Throws if the message is not a valid transaction. */
    Transaction(byte[] message, Scorer scorer) throws IOException {
        features = new double[scorer.features.size()];
        Arrays.fill(features, Double.NaN);
        try (JsonParser parser = JSON.createParser(message)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) throw new IOException("not an object");
            for (String field; (field = parser.nextFieldName()) != null; ) {
                parser.nextToken();
                switch (field) {
                    case "transaction_id" -> id = parser.getText();
                    case "card_id" -> card = parser.getText();
                    case "time" -> time = parser.getText();
                    case "amount" -> amount = parser.getValueAsDouble(Double.NaN);
                    case "fraud" -> fraud = parser.getValueAsDouble(Double.NaN);
                    default -> {
                        int position = scorer.features.indexOf(field);
                        if (position < 0) parser.skipChildren();
                        else features[position] = parser.getValueAsDouble(Double.NaN);
                    }
                }
            }
        }
        if (id == null || card == null || time == null || !Double.isFinite(amount)) throw new IOException("invalid");
        for (double value : features) if (!Float.isFinite((float) value)) throw new IOException("invalid feature");
        minute = seconds(time) / 60;
    }

    /** The usual shape, 2026-01-01T00:00:00Z with or without a fraction, skips java.time's slow parser. */
    private static long seconds(String text) {
        if (text.length() < 20 || text.charAt(10) != 'T' || !text.endsWith("Z")) {
            return OffsetDateTime.parse(text).toEpochSecond();
        }
        return LocalDateTime.of(
            Integer.parseInt(text, 0, 4, 10), Integer.parseInt(text, 5, 7, 10), Integer.parseInt(text, 8, 10, 10),
            Integer.parseInt(text, 11, 13, 10), Integer.parseInt(text, 14, 16, 10), Integer.parseInt(text, 17, 19, 10)
        ).toEpochSecond(ZoneOffset.UTC);
    }

    byte[] decision(boolean alert, double probability, double threshold, Scorer scorer, ByteArrayOutputStream buffer) {
        buffer.reset();
        try (JsonGenerator json = JSON.createGenerator(buffer)) {
            json.writeStartObject();
            json.writeStringField("transaction_id", id);
            json.writeStringField("card_id", card);
            json.writeStringField("time", time);
            json.writeNumberField("amount", amount);
            json.writeStringField("decision", alert ? "alert" : "permit");
            json.writeNumberField("probability", probability);
            json.writeNumberField("threshold", threshold);
            json.writeStringField("model", scorer.name);
            json.writeObjectFieldStart("features");
            for (int n = 0; n < features.length; n++) json.writeNumberField(scorer.features.get(n), features[n]);
            json.writeEndObject();
            json.writeEndObject();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return buffer.toByteArray();
    }
}
