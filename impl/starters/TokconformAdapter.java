// Connects a tokenizer to tokconform. Fill in the two lines marked YOUR CALL.
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.stream.Collectors;

public class TokconformAdapter {
    // The spelling of a special token is ordinary text. Add no BOS or EOS.
    static int[] encode(String text) throws Exception {
        throw UNSUPPORTED; // YOUR CALL: return the token IDs
    }

    // Special tokens are spelled out.
    static byte[] decode(int[] ids) throws Exception {
        throw UNSUPPORTED; // YOUR CALL: return the exact bytes
    }

    public static void main(String[] args) throws Exception {
        // Load your tokenizer here, once. Arguments from tokconform.toml's `port` are in args.
        encoder("encode", TokconformAdapter::encode);
        // If your decoder returns a String, rename this to "decode_text" and return its getBytes(UTF_8).
        decoder("decode", TokconformAdapter::decode);
        // Add a line for whatever else your tokenizer does:
        // encoder("encode_special", ...)    special tokens are recognised
        // encoder("encode_wrapped", ...)    and BOS, EOS and the like are added
        // encoder("encode_offsets", ...)    as encode_special: ID, start, end, for each token
        // limited("encode_truncated", ...)  as encode_wrapped, cut to the limit
        // limited("encode_pair", ...)       two texts: ID, type ID, for each token. A limit of 0 is none
        // decoder("decode_plain", ...)      as decode_text, with special tokens skipped
        serve(); // With serve("offsets=utf16"), spans are indices of the String, and not of its UTF-8.
    }

    // The rest is the protocol.

    interface Call<In, Out> { Out apply(In input) throws Exception; }

    interface Limited { int[] apply(int limit, List<String> texts) throws Exception; }

    static final Exception UNSUPPORTED = new Exception();
    static final Map<String, Call<List<String>, String>> OPERATIONS = new LinkedHashMap<>();

    static void encoder(String name, Call<String, int[]> call) {
        OPERATIONS.put(name, words -> spell(call.apply(readTexts(words).get(0))));
    }

    static void limited(String name, Limited call) {
        OPERATIONS.put(name, words -> spell(
                call.apply(Integer.parseInt(words.get(0)), readTexts(words.subList(1, words.size())))));
    }

    static void decoder(String name, Call<int[], byte[]> call) {
        OPERATIONS.put(name, words -> HexFormat.of().formatHex(
                call.apply(words.stream().skip(1).mapToInt(Integer::parseInt).toArray())));
    }

    // Each text is a count of bytes and, unless that is 0, their hex.
    static List<String> readTexts(List<String> words) {
        var texts = new ArrayList<String>();
        for (var word = words.iterator(); word.hasNext(); ) {
            texts.add(word.next().equals("0") ? "" : new String(HexFormat.of().parseHex(word.next()), UTF_8));
        }
        return texts;
    }

    static String spell(int[] numbers) {
        return Arrays.stream(numbers).mapToObj(Integer::toString).collect(Collectors.joining(" "));
    }

    static void serve(String... flags) throws Exception {
        var in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        String ready = "ready 1 " + String.join(" ", OPERATIONS.keySet()) + " " + String.join(" ", flags);
        System.out.println(ready.strip()); // System.out flushes each line.
        for (String line, reply; (line = in.readLine()) != null; ) {
            var words = List.of(line.split(" "));
            try {
                if (!OPERATIONS.containsKey(words.get(1))) throw UNSUPPORTED;
                reply = "ok " + OPERATIONS.get(words.get(1)).apply(words.subList(2, words.size()));
            } catch (Throwable error) { // A regex that overflows the stack throws an Error.
                reply = error == UNSUPPORTED ? "unsupported" : "error " + error.toString().replaceAll("[^ -~]", " ");
            }
            System.out.println(words.get(0) + " " + reply.strip());
        }
    }
}
