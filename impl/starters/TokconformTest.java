// Tests a tokenizer against the vectors in tokconform-fixtures/, with JUnit 5.
// Fill in the two lines marked YOUR CALL. To accept a failure, add "known_to_fail": true to its line.
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.*;
import java.util.*;
import java.util.regex.*;
import org.junit.jupiter.api.Test;

class TokconformTest {
    // Returns IDs as an int[], or for decoding a byte[]. SKIP skips the vector.
    static Object answer(Vector v) throws Exception {
        // Use your tokenizer for v.vocabulary. If v.probe names a folder of FOLDER, load the files there instead.
        if (v.probe != null) return SKIP;
        switch (v.op) {
            case "encode": // The spelling of a special token is ordinary text. Add no BOS or EOS.
                return SKIP; // YOUR CALL: return the token IDs of v.text
            case "decode": // If your decoder returns a String, this is "decode_text": return its UTF-8.
                return SKIP; // YOUR CALL: return the exact bytes of v.ids
            // Add a case for each other operation of your adapter. Some take v.second and v.limit.
            // For offsets and pairs, return all the IDs, and after them all the spans or type IDs.
            default:
                return SKIP;
        }
    }

    // The rest reads the files.

    static final Path FOLDER = Path.of("tokconform-fixtures");
    static final Object SKIP = new Object();

    record Vector(String vocabulary, String probe, String op, String text, String second, int limit, int[] ids) {}

    // The line from a key's value on. A string cannot hold the key, since its quotes are escaped.
    static String value(String line, String key) {
        var found = Pattern.compile("\"" + key + "\"\\s*:\\s*").matcher(line);
        return found.find() ? line.substring(found.end()) : "";
    }

    static String string(String line, String key, String absent) {
        String rest = value(line, key);
        if (rest.isEmpty()) return absent;
        var text = new StringBuilder();
        for (int at = 1; rest.charAt(at) != '"'; at++) {
            char c = rest.charAt(at);
            if (c != '\\') text.append(c);
            else if ((c = rest.charAt(++at)) == 'u') text.append((char) Integer.parseInt(rest, at + 1, (at += 4) + 1, 16));
            else text.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(c)));
        }
        return text.toString();
    }

    // All the numbers in a key's value, however they are nested.
    static int[] numbers(String line, String key) {
        String rest = value(line, key);
        String own = rest.split(rest.startsWith("{") ? "}" : rest.startsWith("[") ? "]" : "[,}]", 2)[0];
        return Pattern.compile("\\d+").matcher(own).results().mapToInt(n -> Integer.parseUnsignedInt(n.group())).toArray();
    }

    int judged, known, skipped;
    final List<String> failures = new ArrayList<>();

    void judge(String place, String line, String vocabulary) {
        var v = new Vector(string(line, "vocabulary", vocabulary), string(line, "probe", null),
                string(line, "op", null), string(line, "text", null), string(line, "second", null),
                Arrays.stream(numbers(line, "limit")).sum(), numbers(line, "ids"));
        assertTrue(v.op != null, place + ": this vector has no \"op\"");
        boolean decodes = v.op.startsWith("decode");
        Object got;
        try {
            got = decodes || v.text != null ? answer(v) : SKIP; // A String cannot hold ill-formed text.
        } catch (Throwable error) {
            got = error;
        }
        if (got == SKIP) {
            skipped++;
            return;
        }
        judged++;
        Object expected = decodes ? HexFormat.of().parseHex(string(line, "hex", "")) : numbers(line, "expected");
        // A vector that expects nothing must only not crash the process.
        boolean right = value(line, "expected").isEmpty() || Objects.deepEquals(got, expected);
        boolean marked = value(line, "known_to_fail").startsWith("true");
        if (right && marked) failures.add(place + " passes now: remove its \"known_to_fail\"");
        else if (marked) known++;
        else if (!right) {
            Object shown = got instanceof int[] ids ? Arrays.toString(ids) : got instanceof byte[] data ? HexFormat.of().formatHex(data) : got;
            failures.add(String.format("%s: got %.200s%n%.400s", place, shown, line));
        }
    }

    @Test
    void fixtures() throws Exception {
        for (var file : Objects.requireNonNullElse(FOLDER.toFile().listFiles(), new java.io.File[0])) {
            if (!file.getName().endsWith(".jsonl")) continue;
            String vocabulary = null;
            int number = 0;
            for (String line : Files.readAllLines(file.toPath())) {
                number++;
                if (!value(line, "tokconform").isEmpty()) vocabulary = string(line, "vocabulary", null);
                else if (!line.isBlank()) judge(file + ":" + number, line, vocabulary);
            }
        }
        System.out.printf("%d vectors judged, %d known to fail, %d skipped%n", judged, known, skipped);
        assertTrue(judged > 0, "No vector was judged. Fill in YOUR CALL, and export fixtures to tokconform-fixtures/.");
        assertTrue(failures.isEmpty(), String.join("\n", failures));
    }
}
