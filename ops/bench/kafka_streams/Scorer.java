import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.nio.FloatBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Scores batches with a fraudgate model file, on one thread, and applies the calibration in its manifest. */
final class Scorer {
    final String name;
    final List<String> features;
    private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
    private final OrtSession session;
    private final String input, method;
    private final double slope, intercept;
    private final double[] scores, probabilities;

    Scorer(String path) throws Exception {
        var options = new OrtSession.SessionOptions();
        options.setIntraOpNumThreads(1);
        session = environment.createSession(path, options);
        input = session.getInputNames().iterator().next();
        ObjectMapper json = new ObjectMapper();
        JsonNode manifest = json.readTree(session.getMetadata().getCustomMetadata().get("fraudgate"));
        JsonNode calibration = manifest.get("calibration");
        name = manifest.get("kind").asText();
        features = manifest.get("features").findValuesAsText("name");
        method = calibration.get("method").asText();
        slope = calibration.path("slope").asDouble();
        intercept = calibration.path("intercept").asDouble();
        scores = json.convertValue(calibration.get("scores"), double[].class);
        probabilities = json.convertValue(calibration.get("probabilities"), double[].class);
    }

    double[] score(FloatBuffer matrix, int rows) {
        try (var tensor = OnnxTensor.createTensor(environment, matrix, new long[] {rows, features.size()});
             var result = session.run(Map.of(input, tensor))) {
            FloatBuffer output = ((OnnxTensor) result.get(0)).getFloatBuffer();
            double[] calibrated = new double[rows];
            for (int row = 0; row < rows; row++) calibrated[row] = calibrate(output.get(row));
            return calibrated;
        } catch (OrtException error) {
            throw new IllegalStateException(error);
        }
    }

    private double calibrate(double score) {
        if (method.equals("sigmoid")) {
            double clipped = Math.min(Math.max(score, 1e-7), 1 - 1e-7);
            return 1 / (1 + Math.exp(-slope * Math.log(clipped / (1 - clipped)) - intercept));
        }
        if (!method.equals("isotonic")) return score;
        int found = Arrays.binarySearch(scores, score), above = -found - 1;
        if (found >= 0) return probabilities[found];
        if (above == 0 || above == scores.length) return probabilities[Math.max(above - 1, 0)];
        double way = (score - scores[above - 1]) / (scores[above] - scores[above - 1]);
        return probabilities[above - 1] + way * (probabilities[above] - probabilities[above - 1]);
    }
}
